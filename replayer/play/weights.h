/* SPDX-License-Identifier: MIT */
/*
 * Whether weighted arbitration can give flows their shares.
 *
 * Weights share out the places inside the drive. A flow gets its share only if it always has more
 * requests than that, so that some of them wait at the door when its turn comes.
 */
#ifndef PLAY_WEIGHTS_H
#define PLAY_WEIGHTS_H

#include "flows.h"

/* Refuses weights that cannot hold with this host.queue_depth, and names one with which they do. */
void weights_check(const flow_set *, uint64_t places);

#endif
