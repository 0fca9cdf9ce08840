/* SPDX-License-Identifier: MIT */
/* `reads-first`: up to nand.max_overtakes reads pass the oldest write. */
#include "schedulers/die_scheduler.h"

static bool picks_read(const struct contest *contest)
{
    return contest->overtakes < contest->array->part->max_overtakes ||
           contest->read->ticket < contest->write->ticket;
}

const struct die_scheduler reads_first_scheduler = {
    .name = "reads-first",
    .lets_reads_pass = true,
    .picks_read = picks_read,
};
