/* SPDX-License-Identifier: MIT */
/*
 * The data that a generated load reads, which is written first, as fio lays a file out.
 *
 * A region that an earlier group writes or trims in full is left to that group.
 * cli/nvme_ftl/guest/fio/placing.py has the same rule for a guest.
 */
#ifndef PLAY_LAY_OUT_H
#define PLAY_LAY_OUT_H

#include "flows.h"

void lay_out_reads(const flow_set *, ftl_drive *, const setup *);

#endif
