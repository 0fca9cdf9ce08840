/* SPDX-License-Identifier: MIT */
#include "drive/power.h"
#include "support/memory.h"

#include <stdlib.h>

#define PAGES_A_ROUND 16 /* of each plane, which keeps transfers and programs overlapping */

static const struct actor firmware = {.traffic = NAND_GC};

static uint32_t row_count(const struct flash *flash)
{
    return nand_block_count(&flash->settings->nand) / flash->array.plane_count;
}

static uint32_t block_at(const struct flash *flash, uint64_t row, uint32_t plane)
{
    return (uint32_t)(row * flash->array.plane_count + plane);
}

/* Each plane erases its next block that is not blank. Returns false if none has one. */
static bool erase_a_round(struct wipe *wipe, struct flash *flash)
{
    uint32_t rows = row_count(flash);
    if (!wipe->next_rows)
        wipe->next_rows = allocate(flash->array.plane_count, sizeof *wipe->next_rows);
    wipe->state.row = rows;
    for (uint32_t plane = 0; plane < flash->array.plane_count; plane++) {
        uint32_t *row = &wipe->next_rows[plane];
        while (*row < rows && flash_is_blank(flash, block_at(flash, *row, plane)))
            ++*row;
        wipe->state.row = min_u64(wipe->state.row, *row);
        if (*row < rows)
            task_wait(&wipe->task,
                      flash_erase(flash, block_at(flash, (*row)++, plane), firmware, NULL));
    }
    return wipe->state.row < rows;
}

static void erase_row(struct wipe *wipe, struct flash *flash)
{
    for (uint32_t plane = 0; plane < flash->array.plane_count; plane++) {
        uint32_t block = block_at(flash, wipe->state.row, plane);
        if (!flash_is_blank(flash, block))
            task_wait(&wipe->task, flash_erase(flash, block, firmware, NULL));
    }
    wipe->is_row_erased = true;
    wipe->page = 0;
}

/* The pattern is not stored, since the erase that follows leaves no way to read it. */
static void program_pages(struct wipe *wipe, struct flash *flash)
{
    const struct nand_part *part = &flash->settings->nand;
    for (uint32_t end = wipe->page + PAGES_A_ROUND; wipe->page < end; wipe->page++) {
        for (uint32_t plane = 0; plane < flash->array.plane_count; plane++) {
            uint32_t block = block_at(flash, wipe->state.row, plane);
            uint64_t pages =
                cells_are_slc(&flash->cells, block) ? nand_slc_pages(part) : part->pages;
            if (wipe->page < pages / nand_shot_pages(part))
                task_wait(&wipe->task, flash_program(flash, flash_page(flash, block, wipe->page), 0,
                                                     firmware, NULL));
        }
    }
}

/* A row counts as done only once its programs have finished, so a cut repeats it. */
static void overwrite_a_round(struct wipe *wipe, struct flash *flash)
{
    struct wipe_state *state = &wipe->state;
    if (!wipe->is_row_erased) {
        erase_row(wipe, flash);
    } else if (wipe->page < flash->settings->pages_per_block) {
        program_pages(wipe, flash);
    } else {
        wipe->is_row_erased = false;
        state->row = (state->row + 1) % row_count(flash);
        state->passes_done += state->row == 0;
    }
}

static void end(struct timer *timer)
{
    struct ftl_drive *drive = CONTAINER_OF(timer, struct ftl_drive, wipe.end);
    struct wipe_state *state = &drive->wipe.state;
    state->is_running = drive->power.is_wiping = drive->power.is_sanitizing = false;
    if (state->is_sanitize) {
        state->sanitizes++;
        state->blocks_opened = drive->flash.blocks_opened;
    }
    power_start_blank(drive);
}

/* A scheme's recovery runs tasks of its own, so it is started by a timer and not by this task. */
static void work(struct task *task)
{
    struct ftl_drive *drive = CONTAINER_OF(task, struct ftl_drive, wipe.task);
    struct wipe *wipe = &drive->wipe;
    while (task->waits == 0) {
        if (wipe->state.passes_done < wipe->state.passes) {
            overwrite_a_round(wipe, &drive->flash);
        } else if (!erase_a_round(wipe, &drive->flash)) {
            timer_arm(&drive->engine.events, &wipe->end, 0);
            return;
        }
    }
}

void wipe_destroy(struct wipe *wipe)
{
    free(wipe->next_rows);
}

void wipe_resume(ftl_drive *drive)
{
    struct wipe *wipe = &drive->wipe;
    wipe_destroy(wipe);
    *wipe = (struct wipe){wipe->state, .task = {.run = work}, .end = {.fire = end}};
    drive->power.is_wiping = true;
    drive->power.is_sanitizing = wipe->state.is_sanitize;
    task_schedule(&drive->engine, &wipe->task);
}

void wipe_start(ftl_drive *drive, bool is_sanitize, uint64_t passes)
{
    struct wipe_state *state = &drive->wipe.state;
    self_test_end(drive, is_sanitize ? FTL_TEST_SANITIZED : FTL_TEST_FORMATTED);
    power_drop_controller(drive);
    drive_shred(drive, 0, drive->settings->capacity_bytes);
    *state = (struct wipe_state){true, is_sanitize, passes, .sanitizes = state->sanitizes,
                                 .blocks_opened = state->blocks_opened};
    wipe_resume(drive);
}

ftl_sanitize_status ftl_sanitize_report(const ftl_drive *drive)
{
    const struct wipe_state *state = &drive->wipe.state;
    uint64_t rows = row_count(&drive->flash);
    bool is_running = drive->power.is_sanitizing;
    uint64_t done = (state->passes_done * rows + state->row) * FTL_WHOLE_PROGRESS /
                    ((state->passes + 1) * rows + 1);
    return (ftl_sanitize_status){
        .completed = state->sanitizes,
        .is_running = is_running,
        .progress = is_running ? (uint32_t)done : 0,
        .passes_done = (uint32_t)state->passes_done,
        .is_untouched = !is_running && drive->flash.blocks_opened == state->blocks_opened &&
                        drive->host.pending.count == 0,
    };
}
