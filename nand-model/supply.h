/* SPDX-License-Identifier: MIT */
/*
 * The array's supply of power. The array adds up the energy that its cells and channels take, and
 * the supply's owner may make cells wait before they work. They hold their die meanwhile.
 *
 * The owner is called only from the times that it names, so most phases cost a multiplication.
 */
#ifndef NAND_SUPPLY_H
#define NAND_SUPPLY_H

#include "array.h"

struct nand_supply {
    uint64_t plane_uw[NAND_KINDS], channel_uw; /* a copy-back's fetch counts as a read */
    uint128 spent_fj[NAND_CLASSES];            /* microwatts times nanoseconds */
    uint64_t working_until_ns;                 /* the latest end of any work in the cells */

    /* Called before energy is added, from `due_ns` on. */
    uint64_t due_ns;
    void (*catch_up)(struct nand_supply *supply);
    /* Called before cells work, from these times on. Returns how long they must wait. */
    uint64_t ask_reads_from_ns, ask_writes_from_ns;
    uint64_t (*hold)(struct nand_supply *supply, enum nand_kind kind, uint32_t planes,
                     uint64_t length_ns);
    /* An operation has waited so. That time is in no field of its `spent`. */
    void (*add_wait)(struct nand_supply *supply, struct nand_op *op, uint64_t length_ns);
};

void nand_array_supply_by(struct nand_array *array, struct nand_supply *supply);

#endif
