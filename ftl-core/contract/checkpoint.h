/* SPDX-License-Identifier: MIT */
/* What a scheme leaves at a shutdown, and is given at power-on. */
#ifndef FTL_CHECKPOINT_H
#define FTL_CHECKPOINT_H

#include "media/settings.h"

/* What a clean shutdown leaves beside the flash, so that the next start need not scan or repair. */
struct checkpoint {
    uint64_t *valid; /* a bit for each physical unit that a map points to */
    uint32_t *notes; /* a word for each block, of the scheme's own choosing */
};

/* What power-on has found. */
struct findings {
    /* Where each logical unit is, packed. The scheme may change it, or keep it and leave NULL. */
    uint32_t *newest;
    const struct checkpoint *checkpoint; /* NULL after a power cut */
};

/* All zeroes. */
struct checkpoint checkpoint_create(const struct settings *settings);
void checkpoint_destroy(struct checkpoint *checkpoint);

#endif
