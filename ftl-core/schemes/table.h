/* SPDX-License-Identifier: MIT */
/* The schemes that meson.build lists, and ftl.scheme, which picks one. */
#ifndef FTL_SCHEME_TABLE_H
#define FTL_SCHEME_TABLE_H

#include "contract/scheme.h"

extern const struct module scheme_table_module;

/* Both end with NULL. */
extern const struct scheme_type *const scheme_types[];
const char *scheme_name(uint64_t index);

const struct scheme_type *scheme_of(const struct settings *settings);

#endif
