/* SPDX-License-Identifier: MIT */
/*
 * Read reclaim and refresh: the scheme is asked to empty a block that has been read too often,
 * whose reads need too many retries, or whose data is too old.
 *
 * A block that the scheme is too busy to reclaim asks again at its next read. Refresh is a pass
 * over all blocks, which starts when a request or shelving finds that the oldest may be due.
 */
#ifndef FTL_RECLAIM_H
#define FTL_RECLAIM_H

#include "contract/scheme.h"

struct host;

extern const struct module reclaim_module;

bool reclaim_configure(const struct settings *settings, ftl_error *error);

/* Steps in front of the host's command set. Returns NULL, and costs nothing, if all of it is off.
 */
struct reclaim *reclaim_create(struct host *host);

/* Starts a pass of refresh, if some data may be due. */
void reclaim_check_ages(struct reclaim *reclaim);

#endif
