/* SPDX-License-Identifier: MIT */
/*
 * A page of the host's data, on its way from the buffer to flash. host_page.c alone changes its
 * state, and in this order:
 *
 *     FILLING      the buffer's. It takes units, and rewrites replace them.
 *     SEALED       handed over; the scheme's write() is about to be called.
 *     QUEUED       the scheme's, until it has a place. If it is not full it still takes units.
 *     PROGRAMMING  on its way to the cells. Then the scheme's commit() maps its units.
 *     MAPPING      on flash, and commit() has had to wait. It is called again.
 *     SAFE         once the map's own work is done, the buffer frees it and wakes who waited.
 */
#ifndef FTL_HOST_PAGE_H
#define FTL_HOST_PAGE_H

#include "media/flash.h"

enum page_state {
    PAGE_FILLING,
    PAGE_SEALED,
    PAGE_QUEUED,
    PAGE_PROGRAMMING,
    PAGE_MAPPING,
    PAGE_SAFE,
};

/* One write of one unit. Several versions of a unit may race to flash. */
struct unit_version {
    struct record record;
    struct unit_version *older;
    uint64_t host_bytes;    /* what the host wrote to it and those it replaced, up to a unit */
    uint32_t request_bytes; /* the size of the write that made it, or 0 */
    bool is_superseded;     /* a newer version is in the map, so this one must never enter it */
};

struct host_page;

/* The maker of host pages, which is the buffer. */
struct page_writer {
    struct scheme *scheme;
    struct engine *engine;
    uint32_t units_per_page;
    /* Whether all the host's work inside the drive is for the request that waits for this page. */
    bool (*is_alone)(const struct host_page *page);
    void (*on_safe)(struct host_page *page);
    /* Only the buffer has this: whether a request waits for it to have room, or to be written out.
     */
    bool (*has_waiters)(const struct page_writer *writer);
};

struct host_page {
    struct list link; /* the buffer's while it is filling, and then the scheme's */
    struct task task;
    struct ledger ledger;
    struct page_writer *writer;
    enum page_state state;
    uint32_t lane, stream, count;
    bool is_urgent; /* someone waits for it */
    /* In the first page of its neighbours(): how many were sealed with it, if they had no gap. */
    uint32_t run_pages;

    physical_address address; /* from PAGE_PROGRAMMING on */
    uint32_t mapped;          /* units that commit() has dealt with */
    void *scheme_data;        /* `page_data_bytes` for the scheme's own use, not cleared */
    struct unit_version *units[];
};

/* The buffer's calls. `page` must have room for host_page_bytes(). */
size_t host_page_bytes(const struct scheme *scheme);
void host_page_open(struct host_page *page, struct page_writer *writer, uint32_t lane,
                    uint32_t stream);
void host_page_seal(struct host_page *page, uint64_t owner, struct op *after);

static inline bool host_page_takes_units(const struct host_page *page)
{
    return page->state < PAGE_PROGRAMMING;
}

/* The scheme calls this once it has emitted the page's program, or whatever makes it as safe. */
void host_page_program(struct host_page *page, physical_address address, struct op *program);

/* The scheme calls this once `unit` has entered the map, so that no older version can. */
static inline void unit_supersede_older(struct unit_version *unit)
{
    for (struct unit_version *older = unit->older; older; older = older->older)
        older->is_superseded = true;
    unit->older = NULL;
}

#endif
