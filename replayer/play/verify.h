/* SPDX-License-Identifier: MIT */
/* Replays a recording exactly, and checks each latency against the recorded one. */
#ifndef PLAY_VERIFY_H
#define PLAY_VERIFY_H

#include "setup.h"
#include "trace/trace.h"

/* Returns the result's text. Fails at the first request that differs. */
char *verify_recording(const trace *, const setup *);

#endif
