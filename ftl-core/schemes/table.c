/* SPDX-License-Identifier: MIT */
#include "schemes/rows.h" /* from meson.build */
#include "schemes/scheme.h"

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
