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
bool faults_fail_read(const struct nand_cells *cells, struct nand_address address);
uint64_t faults_read_retries(const struct nand_cells *cells, struct nand_address address);

#endif
