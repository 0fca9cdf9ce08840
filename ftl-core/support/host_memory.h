/* SPDX-License-Identifier: MIT */
/* What this process may take of its machine. */
#ifndef FTL_HOST_MEMORY_H
#define FTL_HOST_MEMORY_H

#include <stdint.h>

/* The limit of `ulimit -v`, or UINT64_MAX. */
uint64_t host_address_space_bytes(void);

/* The machine's memory, or the tighter limit that this process runs under. */
uint64_t host_memory_bytes(void);

#endif
