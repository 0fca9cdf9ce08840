/* SPDX-License-Identifier: MIT */
/* Makes a table of the rows in a folder's meson.build. `rows` is the macro in its rows.h. */
#ifndef SUPPORT_REGISTRY_H
#define SUPPORT_REGISTRY_H

#include <stddef.h>

#define DECLARE_ROW(type, name) extern const type name;
#define ADDRESS_OF_ROW(type, name) &(name),

/* The table ends with NULL. */
#define REGISTRY(type, table, rows)                                                                \
    rows(DECLARE_ROW, type) const type *const table[] = {rows(ADDRESS_OF_ROW, type) NULL}

#endif
