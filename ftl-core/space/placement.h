/* SPDX-License-Identifier: MIT */
/*
 * Gives sealed host pages a plane, and programs them.
 *
 * A page that no plane of its lane can take waits, unplaced, in its lane's queue. While a queue is
 * not empty, none of the lane's dies is available, so only a die whose state has changed needs to
 * be looked at again. A lane whose planes are all full of live data spills its pages to another.
 */
#ifndef FTL_PLACEMENT_H
#define FTL_PLACEMENT_H

#include "host/buffer.h"
#include "space/plane_choice.h"

struct lane {
    struct list pages;
    uint32_t programs;
    /* The time in which its pages waited for nothing but space. */
    uint64_t stall_ns, stalled_since_ns;
    bool is_starved;   /* no plane anywhere had room */
    bool needs_search; /* any of its dies may be available */
};

struct placement {
    struct ftl_drive *drive;
    struct chooser chooser;
    void (*on_programmed)(struct task *page_task);
    struct lane *lanes;
    uint32_t *plane_lanes;
    uint64_t waiting_pages;
    uint32_t starved_lanes, next_spill;

    struct task task; /* looks at the dies in `changed` */
    uint32_t *changed, changed_count;
    bool *is_changed;
    bool is_scheduled;
};

/* `on_programmed` runs as the page's task, and must call placement_note_programmed(). */
void placement_init(struct placement *placement, struct ftl_drive *drive, struct space *space,
                    void (*on_programmed)(struct task *page_task));
void placement_destroy(struct placement *placement);

void placement_add(struct placement *placement, struct host_page *page);
void placement_note_programmed(struct placement *placement, const struct host_page *page);

#endif
