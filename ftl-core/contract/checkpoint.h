/* SPDX-License-Identifier: MIT */
/* What a scheme leaves at a shutdown, and is given at power-on. */
#ifndef FTL_CHECKPOINT_H
#define FTL_CHECKPOINT_H

#include "media/settings.h"

/* What a clean shutdown leaves beside the flash, so that the next start need not scan or repair. */
struct checkpoint {
    uint64_t *valid;          /* a bit for each physical unit that a map points to */
    uint32_t *block_metadata; /* a word for each block, of the scheme's own choosing */
};

/* What power-on has found. A scheme that keeps `l2p` leaves NULL in its place. */
struct recovered {
    /* The L2P table by the newest records, packed. The scheme may change it, or take it. */
    uint32_t *l2p;
    const struct checkpoint *checkpoint; /* NULL after a power cut */
};

/* Returns a checkpoint with no valid unit and no metadata. */
struct checkpoint checkpoint_create(const struct settings *settings);
void checkpoint_destroy(struct checkpoint *checkpoint);

#endif
