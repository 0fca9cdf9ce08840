/* SPDX-License-Identifier: MIT */
#include "media/shred.h"

#include "media/parity.h"

static void shred_unit(struct flash *flash, physical_address at, logical_address first,
                       uint32_t units)
{
    contents_handle contents = flash_contents(flash, at);
    if (flash->parity && !parity_holds_data(flash->parity, at)) {
        /* Parity can outlast a member that was erased or torn, and would give its bytes away. */
        if (has_bytes(contents) && parity_lacks_a_member(flash->parity, at))
            parity_recompute(flash->parity, at);
    } else if (contents.slot && flash_logical(flash, at).unit - first.unit < units) {
        flash_replace_contents(flash, at, ZEROES);
        if (flash->parity)
            parity_recompute(flash->parity, at);
    }
}

void flash_shred(struct flash *flash, logical_address first, uint32_t units)
{
    if (flash->parity)
        parity_forget_rebuilt(flash->parity);
    for (uint32_t block = 0; block < nand_block_count(&flash->settings->nand); block++) {
        physical_address at = flash_page(flash, block, 0);
        for (; flash->blocks[block].has_contents && flash_block_of(flash, at) == block; at.unit++)
            shred_unit(flash, at, first, units);
    }
}
