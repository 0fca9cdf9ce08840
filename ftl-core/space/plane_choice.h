/* SPDX-License-Identifier: MIT */
/*
 * Which plane of a lane takes the next page, by the true state of channels and dies.
 *
 * Each dynamic level has a token that goes round, and passes over what is busy. Tokens move so that
 * pages spread across channels first, then dies, then planes, and ways last. In order of preference
 * a page goes to: an idle die, or a program that it can still join in another plane, on an idle
 * channel; the same on a busy channel; a die that is busy, but not with new data. Otherwise it
 * waits.
 *
 * Under ftl.dynamic_rule=idle-chip, which is Algorithm 4 of Tavakkol et al., a dynamic level takes
 * nothing that is busy. A chip that has just been given work counts as idle while its batch is
 * open.
 */
#ifndef FTL_PLANE_CHOICE_H
#define FTL_PLANE_CHOICE_H

#include "space/allocation.h"
#include "space/space.h"

/* From best to worst. */
enum fit {
    FIT_FREE,
    FIT_BEHIND,
    FIT_BUSY,     /* wait for one of the lane's programs, or for an idle chip */
    FIT_AFTER_GC, /* wait for a free block */
    FIT_NONE,     /* the lane may never have room */
};

struct choice {
    enum fit fit;
    uint32_t plane;
};

struct die_load {
    uint32_t programs; /* placed and not finished */
    uint32_t next_plane;
    struct op_ref last_program;
};

struct channel_turn {
    uint32_t way, pages_in_way;
};

struct lane_shape {
    uint32_t positions[LEVELS]; /* at the static levels */
    uint32_t turn;              /* with timing off */
    uint32_t first_plane;
};

struct chooser {
    struct space *space;
    struct allocation allocation;
    uint32_t stream; /* the stream of the page to place: set it before a search */
    bool waits_for_idle;
    uint32_t lane_planes;
    struct lane_shape *lanes;
    uint32_t next_channel;
    struct channel_turn *channels;
    uint32_t *next_die; /* by chip */
    struct die_load *dies;
    uint32_t *plane_programs;
};

void chooser_init(struct chooser *chooser, struct space *space, const struct allocation_keys *keys);
void chooser_destroy(struct chooser *chooser);

struct choice chooser_search(struct chooser *chooser, uint32_t lane);

/* Under the idle-chip rule: false if the chip, or its channel, is passed over for now. */
bool chooser_accepts_chip(const struct chooser *chooser, uint32_t chip);

/* Looks only where a change of this die can have made room: at it, or at its channel's chips. */
struct choice chooser_look_again(struct chooser *chooser, uint32_t lane, uint32_t die);

void chooser_note_program(struct chooser *chooser, uint32_t plane, struct op *program);
void chooser_note_finish(struct chooser *chooser, uint32_t plane);

#endif
