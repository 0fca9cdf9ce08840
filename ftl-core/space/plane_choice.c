/* SPDX-License-Identifier: MIT */
#include "space/plane_choice.h"

#include "support/memory.h"

#include <stdlib.h>

/* The positions to try at one level. */
struct round {
    uint32_t at, left, count;
};

#define FOR_ROUND(name, start)                                                                     \
    for (struct round name = start; (name).left > 0;                                               \
         (name).left--, (name).at = ring_next((name).at, (name).count))

void chooser_init(struct chooser *chooser, struct space *space, const struct allocation_keys *keys)
{
    const struct nand_part *part = &space->flash->settings->nand;
    struct allocation levels = allocation_of(part, keys->strategy);
    *chooser = (struct chooser){
        .space = space,
        .allocation = levels,
        .waits_for_idle = keys->waits_for_idle && levels.lanes < nand_plane_count(part),
        /* With parity the space picks the plane, so the one lane has nothing to choose. */
        .lane_planes = space->stripes ? 1 : nand_plane_count(part) / levels.lanes,
        .lanes = allocate(levels.lanes, sizeof *chooser->lanes),
        .channels = allocate(part->channels, sizeof *chooser->channels),
        .next_die = allocate(part->channels * part->ways, sizeof *chooser->next_die),
        .dies = allocate(nand_die_count(part), sizeof *chooser->dies),
        .plane_programs = allocate(nand_plane_count(part), sizeof *chooser->plane_programs),
    };
    for (uint32_t lane = 0; lane < levels.lanes; lane++) {
        chooser->lanes[lane].first_plane = plane_in_lane(&levels, lane, 0);
        for (enum level level = CHANNEL; level < LEVELS; level++) {
            if (level_is_static(&levels, level))
                chooser->lanes[lane].positions[level] = lane_position(&levels, lane, level);
        }
    }
}

void chooser_destroy(struct chooser *chooser)
{
    free(chooser->lanes);
    free(chooser->channels);
    free(chooser->next_die);
    free(chooser->dies);
    free(chooser->plane_programs);
}

static struct round round_of(const struct chooser *chooser, uint32_t lane, enum level level,
                             uint32_t token)
{
    uint32_t count = chooser->allocation.counts[level];
    if (level_is_static(&chooser->allocation, level))
        return (struct round){chooser->lanes[lane].positions[level], 1, count};
    return (struct round){token, count, count};
}

static struct choice by_room_alone(struct chooser *chooser, uint32_t plane)
{
    static const enum fit fits[] = {
        [ROOM_NOW] = FIT_FREE, [ROOM_AFTER_GC] = FIT_AFTER_GC, [ROOM_ELSEWHERE] = FIT_NONE};
    return (struct choice){fits[space_room(chooser->space, plane, chooser->stream)], plane};
}

static struct choice better(struct choice a, struct choice b)
{
    return b.fit < a.fit ? b : a;
}

/* The die's last program, if another plane can still join it. */
static const struct nand_op *open_program(const struct chooser *chooser, const struct die_load *die)
{
    if (!chooser->space->flash->settings->nand.multi_plane ||
        die->programs >= chooser->allocation.counts[PLANE])
        return NULL;
    const struct op *last = op_recall(die->last_program);
    return last && !last->nand.is_closed ? &last->nand : NULL;
}

static physical_address next_page(const struct chooser *chooser, uint32_t plane)
{
    const struct space *space = chooser->space;
    return space_next_page(space, plane,
                           space_route(space, space_group_of(space, plane), chooser->stream));
}

static enum fit fit_by_load(const struct chooser *chooser, const struct die_load *die,
                            const struct nand_op *open, uint32_t plane)
{
    const struct flash *flash = chooser->space->flash;
    enum fit behind = chooser->waits_for_idle && !level_is_static(&chooser->allocation, DIE)
                          ? FIT_BUSY
                          : FIT_BEHIND;
    if (die->programs == 0)
        return nand_plane_is_idle(&flash->array, plane) ? FIT_FREE : behind;
    if (open && chooser->plane_programs[plane] == 0 &&
        nand_can_pair(&flash->array, open->address, flash_locate(flash, next_page(chooser, plane))))
        return FIT_FREE;
    /* A cache program needs the next page at hand. */
    return flash->settings->nand.cache_program && chooser->plane_programs[plane] < 2 ? behind
                                                                                     : FIT_BUSY;
}

static bool accepts_channel(const struct chooser *chooser, uint32_t channel)
{
    return level_is_static(&chooser->allocation, CHANNEL) ||
           nand_channel_is_idle(&chooser->space->flash->array, channel);
}

static bool accepts_chip(const struct chooser *chooser, uint32_t chip, bool is_channel_accepted)
{
    const struct nand_array *array = &chooser->space->flash->array;
    return (is_channel_accepted &&
            (level_is_static(&chooser->allocation, WAY) || nand_chip_is_idle(array, chip))) ||
           nand_batch_is_open(array, chip);
}

bool chooser_accepts_chip(const struct chooser *chooser, uint32_t chip)
{
    return accepts_chip(chooser, chip,
                        accepts_channel(chooser, chip / chooser->allocation.counts[WAY]));
}

static struct choice try_die(struct chooser *chooser, uint32_t lane, uint32_t die)
{
    if (chooser->lane_planes == 1)
        return by_room_alone(chooser, chooser->lanes[lane].first_plane);

    const struct die_load *load = &chooser->dies[die];
    const struct nand_op *open = load->programs ? open_program(chooser, load) : NULL;
    if (load->programs && !open && !chooser->space->flash->settings->nand.cache_program)
        return (struct choice){FIT_BUSY, 0};

    struct choice best = {FIT_NONE, 0};
    FOR_ROUND (planes, round_of(chooser, lane, PLANE, load->next_plane)) {
        struct choice choice = by_room_alone(chooser, die * planes.count + planes.at);
        if (choice.fit == FIT_FREE)
            choice.fit = fit_by_load(chooser, load, open, choice.plane);
        best = better(best, choice);
        if (best.fit == FIT_FREE || (best.fit == FIT_BEHIND && !open))
            break;
    }
    return best;
}

OFF_THE_HOT_PATH static struct choice search_channel(struct chooser *chooser, uint32_t lane,
                                                     uint32_t channel)
{
    struct choice best = {FIT_NONE, 0};
    bool is_accepted = !chooser->waits_for_idle || accepts_channel(chooser, channel);
    FOR_ROUND (ways, round_of(chooser, lane, WAY, chooser->channels[channel].way)) {
        uint32_t chip = channel * ways.count + ways.at;
        if (chooser->waits_for_idle && !accepts_chip(chooser, chip, is_accepted)) {
            best = better(best, (struct choice){FIT_BUSY, 0});
            continue;
        }
        FOR_ROUND (dies, round_of(chooser, lane, DIE, chooser->next_die[chip])) {
            best = better(best, try_die(chooser, lane, chip * dies.count + dies.at));
            if (best.fit == FIT_FREE)
                return best;
        }
    }
    return best;
}

struct choice chooser_look_again(struct chooser *chooser, uint32_t lane, uint32_t die)
{
    const uint32_t *counts = chooser->allocation.counts;
    return chooser->waits_for_idle ? search_channel(chooser, lane, die / counts[DIE] / counts[WAY])
                                   : try_die(chooser, lane, die);
}

/* Shared tokens could fall in step with the static levels and fill only some of a lane's planes. */
static struct choice search_untimed(struct chooser *chooser, uint32_t lane)
{
    uint32_t *turn = &chooser->lanes[lane].turn;
    struct choice best = {FIT_NONE, 0};
    for (uint32_t left = chooser->lane_planes; left > 0 && best.fit != FIT_FREE; left--) {
        best =
            better(best, by_room_alone(chooser, plane_in_lane(&chooser->allocation, lane, *turn)));
        *turn = ring_next(*turn, chooser->lane_planes);
    }
    return best;
}

struct choice chooser_search(struct chooser *chooser, uint32_t lane)
{
    const struct flash *flash = chooser->space->flash;
    if (chooser->lane_planes == 1)
        return by_room_alone(chooser, chooser->lanes[lane].first_plane);
    if (!flash->engine->is_timed)
        return search_untimed(chooser, lane);

    struct choice best = {FIT_NONE, 0};
    FOR_ROUND (channels, round_of(chooser, lane, CHANNEL, chooser->next_channel)) {
        bool is_idle = nand_channel_is_idle(&flash->array, channels.at);
        if (best.fit == FIT_FREE && !is_idle)
            continue;
        struct choice choice = search_channel(chooser, lane, channels.at);
        if (choice.fit == FIT_FREE && (is_idle || chooser->waits_for_idle))
            return choice;
        best = better(best, choice);
    }
    return best;
}

void chooser_note_program(struct chooser *chooser, uint32_t plane, struct op *program)
{
    if (chooser->lane_planes == 1)
        return;
    const uint32_t *counts = chooser->allocation.counts;
    uint32_t die = plane / counts[PLANE];
    uint32_t chip = die / counts[DIE];
    uint32_t channel = chip / counts[WAY];
    struct die_load *load = &chooser->dies[die];
    load->programs++;
    load->last_program = op_remember(program);
    load->next_plane = ring_next(plane % counts[PLANE], counts[PLANE]);
    chooser->plane_programs[plane]++;
    chooser->next_die[chip] = ring_next(die % counts[DIE], counts[DIE]);
    chooser->next_channel = ring_next(channel, counts[CHANNEL]);

    /* A way keeps the token until every plane of its chip could have had a page. */
    struct channel_turn *turn = &chooser->channels[channel];
    if (turn->way != chip % counts[WAY])
        *turn = (struct channel_turn){chip % counts[WAY], 0};
    if (++turn->pages_in_way == counts[DIE] * counts[PLANE])
        *turn = (struct channel_turn){ring_next(turn->way, counts[WAY]), 0};
}

void chooser_note_finish(struct chooser *chooser, uint32_t plane)
{
    if (chooser->lane_planes == 1)
        return;
    chooser->dies[plane / chooser->allocation.counts[PLANE]].programs--;
    chooser->plane_programs[plane]--;
}
