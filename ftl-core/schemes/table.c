/* SPDX-License-Identifier: MIT */
#include "schemes/scheme.h"

#define SCHEMES(ROW)                                                                               \
    ROW(page_scheme)                                                                               \
    ROW(dftl_scheme) ROW(cdftl_scheme) ROW(lsftl_scheme) ROW(fmmu_scheme) ROW(bast_scheme)         \
        ROW(fast_scheme) ROW(kast_scheme) ROW(superblock_scheme) ROW(vbp_fast_scheme)              \
            ROW(oracle_scheme)

#define DECLARE(name) extern const struct scheme_type name;
#define ADDRESS(name) &(name),

SCHEMES(DECLARE)

static const struct scheme_type *const schemes[] = {SCHEMES(ADDRESS) NULL};

const struct scheme_type *scheme_of(const struct settings *settings)
{
    return schemes[settings->ftl.scheme];
}

const char *scheme_name(uint64_t index)
{
    return schemes[index] ? schemes[index]->name : NULL;
}
