/* SPDX-License-Identifier: MIT */
/* `arrival`: first come, first served. */
#include "schedulers/die_scheduler.h"

static bool picks_read(const struct contest *contest)
{
    return contest->read->ticket < contest->write->ticket;
}

const struct die_scheduler arrival_scheduler = {.name = "arrival", .picks_read = picks_read};
