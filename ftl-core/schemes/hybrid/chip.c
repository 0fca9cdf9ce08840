/* SPDX-License-Identifier: MIT */
/* One instance of a hybrid scheme: its queue of pages, and the flash work that all schemes share.
 */
#include "schemes/hybrid/hybrid.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>

#define MERGER ((struct actor){.traffic = NAND_GC})

struct erasure {
    struct task task;
    struct chip *chip;
    uint32_t first;
    void (*on_erased)(struct chip *chip, uint32_t first);
};

static uint64_t now_of(const struct chip *chip)
{
    return engine_now(chip->flash->engine);
}

static void note_longest(const struct chip *chip, uint64_t *start_ns, uint64_t *longest_ns)
{
    if (*start_ns != TIME_NEVER)
        *longest_ns = max_u64(*longest_ns, now_of(chip) - *start_ns);
    *start_ns = TIME_NEVER;
}

/* A page that lost the race to flash against a newer version must not enter the map. */
static bool write_first(struct chip *chip, struct host_page *page)
{
    if (chip->stall_start_ns == TIME_NEVER)
        chip->stall_start_ns = now_of(chip);
    if (!page->units[0]->is_superseded)
        return chip->hybrid->steps->write(chip, *(uint32_t *)page->scheme_data, page);
    chip_program(chip, page, NOWHERE);
    return true;
}

static void run(struct task *task)
{
    struct chip *chip = CONTAINER_OF(task, struct chip, task);
    const struct hybrid_steps *steps = chip->hybrid->steps;
    note_longest(chip, &chip->merge_start_ns, &chip->counters->longest_merge_ns);
    while (task->waits == 0) {
        if (steps->tidy && steps->tidy(chip))
            continue;
        struct host_page *page = LIST_FIRST(&chip->waiting, struct host_page, link);
        if (!page) {
            chip->is_running = false;
            return;
        }
        if (write_first(chip, page))
            note_longest(chip, &chip->stall_start_ns, &chip->counters->longest_stall_ns);
    }
}

void chip_add_page(struct chip *chip, struct host_page *page)
{
    list_append(&chip->waiting, &page->link);
    if (!chip->is_running) {
        chip->is_running = true;
        run(&chip->task);
    }
}

void chip_stripe(struct chip *chip, uint32_t width)
{
    const struct settings *settings = chip->flash->settings;
    const struct nand_part *part = &settings->nand;
    uint32_t chip_planes = (uint32_t)(part->dies * part->planes);
    uint32_t ways = chip->shape.planes / chip->shape.channels / chip_planes;
    uint64_t first_chip = chip->number;
    uint64_t split = hybrid_keys_of(settings)->split;
    if (split == SPLIT_WC || split == SPLIT_HWC)
        first_chip = chip->number % part->channels * part->ways + chip->number / part->channels;

    for (uint32_t index = 0; index < chip->shape.planes; index++) {
        uint32_t turn = index / width;
        uint64_t die = turn % part->dies;
        uint64_t plane = turn / part->dies % part->planes;
        uint32_t way = turn / chip_planes % ways;
        uint32_t channel = turn / chip_planes / ways * width + index % width;
        chip->planes[index] = (uint32_t)((first_chip + channel * part->ways + way) * chip_planes +
                                         die * part->planes + plane);
    }
}

void chip_init(struct chip *chip, struct hybrid *hybrid, uint32_t number)
{
    const struct scheme_context *context = &hybrid->scheme.context;
    *chip = (struct chip){
        .hybrid = hybrid,
        .flash = context->flash,
        .shared_counters = context->counters,
        .counters = counters_of(context->counter_store, &hybrid_module),
        .shape = hybrid->shape,
        .number = number,
        .planes = allocate(hybrid->shape.planes, sizeof *chip->planes),
        .task = {.run = run},
        .merge_start_ns = TIME_NEVER,
        .stall_start_ns = TIME_NEVER,
        .free_storage = table_create(hybrid->shape.blocks, sizeof *chip->free_storage),
    };
    list_init(&chip->waiting);
    pool_init(&chip->erasures, sizeof(struct erasure));
    chip_stripe(chip, chip->shape.channels);
    free_blocks_init(&chip->free, chip->free_storage, 0, chip->shape.blocks,
                     block_choice_of(context->settings));
}

void chip_release(struct chip *chip)
{
    pool_destroy(&chip->erasures);
    table_destroy(chip->free_storage);
    free(chip->planes);
}

void chip_validate(struct chip *chip, physical_address address)
{
    bit_set(chip->hybrid->valid, address.unit);
    chip->mapped_pages++;
}

void chip_invalidate(struct chip *chip, physical_address address)
{
    ENSURE(chip_is_valid(chip, address));
    bit_clear(chip->hybrid->valid, address.unit);
    chip->mapped_pages--;
}

void chip_note_programs(struct chip *chip, struct op *programs)
{
    chip->emitted = op_remember(op_join(op_recall(chip->emitted), programs, 0));
}

void chip_program(struct chip *chip, struct host_page *page, physical_address to)
{
    list_remove(&page->link);
    ledger_charge(&page->ledger, FTL_CAUSE_GC, now_of(chip));
    struct op *safe =
        op_recall(chip->emitted); /* as good as its own program, if it is superseded */
    if (is_mapped(to)) {
        unit_supersede_older(page->units[0]);
        chip_validate(chip, to);
        flash_put(chip->flash, to, page->units[0]->record);
        safe = flash_program(chip->flash, to, 1, (struct actor){NAND_HOST, page->task.owner, NULL},
                             NULL);
        chip_note_programs(chip, safe);
    }
    host_page_program(page, to, safe);
}

struct op *chip_copy(struct chip *chip, physical_address from, physical_address to)
{
    struct flash *flash = chip->flash;
    chip_validate(chip, to);
    if (flash_can_copy_back(flash, from, to))
        return flash_copy_back(flash, from, to, MERGER, NULL);
    flash_put(flash, to, flash_record(flash, from));
    return flash_program(flash, to, 1, MERGER, flash_read(flash, from, 1, MERGER, NULL));
}

void chip_finish_merge(struct chip *chip, enum merge_kind kind, struct op *copies)
{
    chip->counters->merges[kind]++;
    if (task_wait(&chip->task, copies))
        chip->merge_start_ns = now_of(chip);
}

static void finish_erasure(struct task *task)
{
    struct erasure *erasure = CONTAINER_OF(task, struct erasure, task);
    struct chip *chip = erasure->chip;
    erasure->on_erased(chip, erasure->first);
    pool_give(&chip->erasures, erasure);
    task_wake_all(chip->flash->engine, &chip->awaiting_blocks, FTL_CAUSE_GC);
}

void chip_erase(struct chip *chip, uint32_t first, uint32_t count,
                void (*on_erased)(struct chip *chip, uint32_t first))
{
    struct erasure *erasure = pool_take(&chip->erasures);
    *erasure = (struct erasure){{.run = finish_erasure}, chip, first, on_erased};
    for (uint32_t index = first; index < first + count; index++) {
        uint32_t block = chip_block(chip, index);
        if (!flash_is_blank(chip->flash, block))
            task_wait(&erasure->task,
                      flash_erase(chip->flash, block, MERGER, op_recall(chip->emitted)));
    }
    if (erasure->task.waits == 0)
        finish_erasure(&erasure->task);
}
