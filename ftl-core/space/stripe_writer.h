/* SPDX-License-Identifier: MIT */
/*
 * Filling superblocks with parity. A superblock is then a whole row, and each stream takes its
 * pages in the order of media/parity.h, whichever plane was asked for.
 *
 * A page counts as programmed only once its stripe is whole on flash. So what it supersedes, and
 * the victim that it was copied from, outlast any moment at which a die's failure could take it.
 *
 * GC closes its stripe after each victim. The host's is closed early when flash has done all else
 * that the host sent, and someone waits for it or parity.timeout passes.
 */
#ifndef FTL_STRIPE_WRITER_H
#define FTL_STRIPE_WRITER_H

#include "media/parity.h"
#include "space/space.h"

/* Overrides gc.span and ftl.allocation, and refuses what cannot go with parity. */
bool stripe_writer_configure(struct settings *settings, ftl_error *error);

/* Returns NULL without parity. Release it with free(). */
struct stripe_writer *stripe_writer_create(struct space *space);

/*
 * Each follows the program of a page that was taken. The first returns what makes the page safe, in
 * the place of its program.
 */
struct op *stripe_writer_add_new(struct stripe_writer *writer, const struct host_page *page,
                                 physical_address address, struct op *program);
void stripe_writer_add_copy(struct stripe_writer *writer, physical_address address,
                            struct actor actor, struct op *program);

/* Closes GC's stripe. Returns what makes all of its copies safe. */
struct op *stripe_writer_end_copies(struct stripe_writer *writer);

/* Someone has begun to wait for the host's pages. With timing off, this closes their stripe. */
void stripe_writer_hasten(struct stripe_writer *writer);

/* Closes the stripe of a stream whose superblock is being given up. */
void stripe_writer_leave(struct stripe_writer *writer, uint32_t stream);

#endif
