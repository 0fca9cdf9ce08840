/* SPDX-License-Identifier: MIT */
/*
 * Parity across dies: where it lies, what it holds, and how a page is rebuilt from it.
 *
 * A row of blocks is filled in one order: page by page, within that die by die, and within that
 * plane by plane. The pages of one die at one place in that order are a *column*. A *stripe* is
 * parity.stripe columns of data and then one of parity, so it lies on as many different dies, and
 * each plane of it has a parity page of its own. The row's last stripe may be narrower. The die
 * that comes first moves on with each row.
 *
 * A stripe may be closed before it is full. Its parity pages then say out of band how many pages
 * were left out, so recovery can tell whether it is whole. One that is not counts as never
 * programmed.
 */
#ifndef FTL_PARITY_H
#define FTL_PARITY_H

#include "media/flash.h"

struct parity_keys {
    uint64_t timeout_ns;
};

struct parity_counters {
    uint64_t programs, short_stripes, skipped_pages, rebuilds;
};

struct parity {
    struct flash *flash;
    struct parity_counters *counters;
    uint32_t dies, planes;      /* the planes are those of one die */
    uint32_t data_columns;      /* of a full stripe */
    uint32_t row_columns;       /* that stripes cover */
    uint32_t *die_at, *turn_of; /* the dies in their order, which goes across channels first */
    uint8_t *sum;               /* one unit */
    contents_handle rebuilt;    /* the latest, to which it holds a reference */
};

/* One plane's part of a stripe. Its last member is the parity page. */
struct stripe {
    uint32_t row, first_column, plane, members;
};

/* parity_keys.c */

extern const struct module parity_module;

/* Refuses a stripe that the dies cannot hold. */
bool parity_check_stripe(const struct settings *settings, ftl_error *error);

/* parity.c */

/* The pages of a row that hold data, which without parity are all. */
uint64_t parity_row_pages(const struct settings *settings);

/* The data pages of a full stripe, in all planes; or without parity, 1. */
static inline uint32_t parity_stripe_pages(const struct settings *settings)
{
    return settings->parity_stripe ? (uint32_t)(settings->parity_stripe * settings->nand.planes)
                                   : 1;
}

struct parity *parity_create(struct flash *flash, struct parity_counters *counters);
void parity_destroy(struct parity *parity);

/* The row's data pages are numbered from 0, in the order of filling. */
physical_address parity_data_page(const struct parity *parity, uint32_t row, uint32_t index);
bool parity_holds_data(const struct parity *parity, physical_address address);

/* The address must be of data. */
struct stripe parity_stripe_of(const struct parity *parity, physical_address address);

/* The unit of that member which has the same place in its page as `like`. */
physical_address parity_member(const struct parity *parity, struct stripe stripe, uint32_t member,
                               physical_address like);

/* Programs the parity page of the stripe's first `count` members, whose records have been put. */
struct op *parity_program(struct parity *parity, struct stripe stripe, uint32_t count,
                          struct actor actor);

/* The data pages of a row up to the end of its last stripe that has parity. */
uint32_t parity_pages_used(const struct parity *parity, uint32_t row);

/* Whether the parity of a data page is on flash. Until then the page is in the controller's RAM. */
bool parity_covers(const struct parity *parity, physical_address address);

/*
 * The unit's contents from the rest of its stripe, or LOST if any of that is unreadable. They last
 * until the next call, or until parity_forget_rebuilt().
 */
contents_handle parity_rebuild(struct parity *parity, physical_address address);
void parity_forget_rebuilt(struct parity *parity);

/* A unit has lost the contents that its parity was made of, so that parity can rebuild no other. */
void parity_spoil(struct parity *parity, physical_address address);

/* For shredding. Each takes any unit of a stripe, and the second sums its members as they are. */
bool parity_lacks_a_member(const struct parity *parity, physical_address address);
void parity_recompute(struct parity *parity, physical_address address);

/* Before the scan that follows a cut: makes every stripe that is not whole unreadable. */
void parity_discard_torn(struct parity *parity);

#endif
