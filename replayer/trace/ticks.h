/* SPDX-License-Identifier: MIT */
/*
 * Traces whose clock ticks too seldom to tell requests apart, such as those in whole seconds.
 *
 * A stamp then says in which tick a request arrived, and not that all of a tick's came at once. So
 * they are spread evenly over it, in their order.
 */
#ifndef TRACE_TICKS_H
#define TRACE_TICKS_H

#include "spool.h"

/* The clock's tick, or 0 if it is fine. `written_ns` is what a stamp's last digit is worth. */
uint64_t ticks_find(const spool *, uint64_t written_ns);

void ticks_spread(spool *, uint64_t tick_ns);

#endif
