/* SPDX-License-Identifier: MIT */
/*
 * Preloaded into fio while it reads a job on the host, so that it reads it as the guest would.
 *
 * $ncpus and $mb_memory become the guest's. A job file that has a clean copy, at its own path under
 * $NVME_FTL_CLEAN, is read from there, and its includes are still sought beside the original.
 *
 * Nothing that a job names may run here, so no library can be opened. fio would load an external
 * engine to learn its options.
 */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for RTLD_NEXT
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

long sysconf(int name)
{
    long (*next)(int) = dlsym(RTLD_NEXT, "sysconf");
    const char *value = name == _SC_NPROCESSORS_CONF ? getenv("NVME_FTL_CPUS")
                        : name == _SC_PHYS_PAGES     ? getenv("NVME_FTL_PAGES")
                                                     : NULL;

    return value ? strtol(value, NULL, 10) : next(name);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
FILE *fopen64(const char *path, const char *mode)
{
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen64");
    char real[PATH_MAX];
    char clean[2 * PATH_MAX];
    const char *copies = getenv("NVME_FTL_CLEAN");
    FILE *file = NULL;

    if (copies && realpath(path, real)) {
        snprintf(clean, sizeof(clean), "%s%s", copies, real);
        file = next(clean, mode);
    }
    return file ? file : next(path, mode);
}

void *dlopen(const char *file, int mode)
{
    (void)file;
    (void)mode;
    return NULL;
}
