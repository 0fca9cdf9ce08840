/* SPDX-License-Identifier: MIT */
/* Which group of dies a zone is on, and the stripes that it takes from there as it fills. */
#include "schemes/zoned/zoned.h"

#include "support/fatal.h"

/* Prefers a group that is not worn out, then the fewest zones to fill, then the least wear. */
static void join_group(struct zone *zone)
{
    struct zoned *ftl = zone->ftl;
    uint64_t best_rank = UINT64_MAX;
    for (uint32_t tried = 0, group = ftl->next_group; tried < ftl->layout.groups;
         tried++, group = ring_next(group, ftl->layout.groups)) {
        if (ftl->groups[group].zones == ftl->layout.zones_per_group)
            continue;
        uint64_t rank = (uint64_t)stripes_are_worn_out(&ftl->stripes, group) << 63 |
                        (uint64_t)ftl->groups[group].unfilled_zones << 32 |
                        stripes_next_wear(&ftl->stripes, group);
        if (rank < best_rank) {
            best_rank = rank;
            zone->group = group;
        }
    }
    ENSURE(zone->group != NO_GROUP);
    ftl->worn_placements += best_rank >> 63;
    ftl->next_group = ring_next(zone->group, ftl->layout.groups);
    ftl->groups[zone->group].zones++;
    ftl->groups[zone->group].unfilled_zones++;
}

void zone_leave_group(struct zone *zone)
{
    struct zoned *ftl = zone->ftl;
    if (zone->group == NO_GROUP)
        return;
    for (uint32_t index = 0; index < zone->stripe_count; index++)
        stripes_give(&ftl->stripes, zone_map(zone)[index]);
    ftl->groups[zone->group].zones--;
    ftl->groups[zone->group].unfilled_zones -= zone->next_page < ftl->layout.capacity_pages;
    zone->group = NO_GROUP;
    zone->stripe_count = zone->next_page = 0;
}

/* A zone takes its next stripe early, so that the erase is over by the time that it is needed. */
bool zone_can_program(struct zone *zone)
{
    struct zoned *ftl = zone->ftl;
    uint32_t index = zone->next_page / ftl->layout.stripe_pages;
    if (zone->group == NO_GROUP)
        join_group(zone);
    if (zone->stripe_count == index)
        zone_map(zone)[zone->stripe_count++] = stripes_take(&ftl->stripes, zone->group);
    if (task_wait(&zone->task, stripe_erasing(&ftl->stripes, zone_map(zone)[index])))
        return zone_stall(zone, FTL_CAUSE_GC);
    if (zone->stripe_count == index + 1 && zone->stripe_count < ftl->layout.zone_stripes &&
        zone->next_page % ftl->layout.stripe_pages >= ftl->layout.stripe_pages / 2)
        zone_map(zone)[zone->stripe_count++] = stripes_take(&ftl->stripes, zone->group);
    return true;
}

struct op *zone_program_next(struct zone *zone, physical_address address, uint32_t units,
                             struct actor actor, struct op *after)
{
    struct zoned *ftl = zone->ftl;
    if (++zone->next_page == ftl->layout.capacity_pages)
        ftl->groups[zone->group].unfilled_zones--;
    return flash_program(ftl->flash, address, units, actor, after);
}

/* A zone that is due for a reset is about to leave its dies. */
enum zone_home zoned_home(const struct scheme *scheme, uint32_t zone)
{
    const struct zoned *ftl = (const struct zoned *)scheme;
    const struct zone *own = &ftl->zones[zone];
    for (struct list *link = own->jobs.next; link != &own->jobs; link = link->next) {
        if (CONTAINER_OF(link, struct zone_job, link)->step >= JOB_RESET)
            return ZONE_HAS_NO_DIES;
    }
    if (own->group == NO_GROUP)
        return ZONE_HAS_NO_DIES;
    return stripes_are_worn_out(&ftl->stripes, own->group) ? ZONE_ON_WORN_DIES : ZONE_ON_SOUND_DIES;
}
