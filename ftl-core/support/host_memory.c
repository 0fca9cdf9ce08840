/* SPDX-License-Identifier: MIT */
#include "support/host_memory.h"

#include "support/numbers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

/* The least of our control group's and its ancestors', any of which may be a container's. */
static uint64_t control_group_limit(void)
{
    char line[PATH_MAX], group[PATH_MAX] = "", path[2 * PATH_MAX];
    FILE *groups = fopen("/proc/self/cgroup", "re");
    while (groups && fgets(line, sizeof line, groups) && sscanf(line, "0::%4095[^\n]", group) != 1)
        continue;
    if (groups)
        fclose(groups);
    uint64_t bytes = limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes"); /* version 1 */
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
        bytes = min_u64(bytes, limit_in(path));
    }
    return bytes;
}

uint64_t host_address_space_bytes(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

uint64_t host_memory_bytes(void)
{
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return min_u64(min_u64(bytes, control_group_limit()), host_address_space_bytes());
}
