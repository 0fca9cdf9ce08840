/* SPDX-License-Identifier: MIT */
#include "support/host_memory.h"

#include "support/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The number in a control-group file. UINT64_MAX if the file is absent or says "max". */
static uint64_t limit_in(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    uint64_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return limit ? limit : UINT64_MAX;
}

uint64_t host_address_space_bytes(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

uint64_t host_memory_bytes(void)
{
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    bytes = min_u64(bytes, limit_in("/sys/fs/cgroup/memory.max"));
    bytes = min_u64(bytes, limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
    return min_u64(bytes, host_address_space_bytes());
}
