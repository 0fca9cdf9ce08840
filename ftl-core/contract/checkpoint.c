/* SPDX-License-Identifier: MIT */
#include "contract/checkpoint.h"

#include "support/memory.h"

struct checkpoint checkpoint_create(const struct settings *settings)
{
    return (struct checkpoint){
        table_create(divide_up(settings->physical_units, 64), sizeof(uint64_t)),
        table_create(nand_block_count(&settings->nand), sizeof(uint32_t))};
}

void checkpoint_destroy(struct checkpoint *checkpoint)
{
    table_destroy(checkpoint->valid);
    table_destroy(checkpoint->block_metadata);
}
