/* SPDX-License-Identifier: MIT */
/*
 * Which operations fail. Each answer is a hash of the seed, the physical address and its erase
 * count, so it does not depend on timing, and asking changes nothing.
 */
#ifndef NAND_FAULTS_H
#define NAND_FAULTS_H

#include "cells.h"

/* Replaces the same share of every plane's blocks. */
void faults_mark_factory_bad(struct nand_cells *cells);
uint64_t faults_factory_bad_per_plane(const struct nand_part *part);

bool faults_fail_program(const struct nand_cells *cells, struct nand_address address);
bool faults_fail_erase(const struct nand_cells *cells, uint32_t block);

/* A read is clean, or takes further cell reads; and in the end the code corrects it, or cannot. */
struct read_outcome {
    uint64_t retries;
    bool is_uncorrectable;
};

struct read_outcome faults_read(const struct nand_cells *cells, struct nand_address address);

/*
 * How far the page's bit errors lie from their mean, in standard deviations. It is nearly normal
 * across pages, and never beyond the square root of 12.
 */
double faults_page_deviation(const struct nand_cells *cells, struct nand_address address);

#endif
