/* SPDX-License-Identifier: MIT */
/* fio's words for zones. play/zbd.h obeys them. */
#ifndef WORKLOAD_ZONING_H
#define WORKLOAD_ZONING_H

#include "words.h"

/* A drive's zones, or those that a load imagines. All zeroes is none. */
typedef struct zone_shape {
    uint64_t size_bytes, capacity_bytes;
    uint64_t most_open; /* 0 is no limit */
} zone_shape;

typedef struct zoning {
    zone_shape shape;         /* all zeroes without zonemode=zbd */
    uint64_t most_open_alone; /* that this job may have opened; 0 is no limit */
    bool reads_beyond, appends;
} zoning;

/*
 * Refuses words that do not suit the drive, and a load that would change a zoned drive without
 * following its zones. `change` is FTL_WRITE or FTL_TRIM; or FTL_READ if it changes nothing.
 */
zoning zoning_parse(const word_set *, zone_shape of_drive, ftl_op change, uint64_t lba_bytes);

/* Reads an amount as value_amount_of() does, or a number of zones, as in 4z. */
uint64_t zoning_amount(const zoning *, setting, uint64_t whole);

#endif
