/* SPDX-License-Identifier: MIT */
#include "weights.h"

#include <inttypes.h>

/* The flows that run together. */
typedef struct rivals {
    const flow *first, *end;
    uint64_t total_weight;
    uint64_t total_depth; /* 0 if any has no limit */
} rivals;

/* The most requests that it has outstanding, or 0 if there is no limit. */
static uint64_t depth_of(const flow *of)
{
    if (of->words)
        return of->clones->pace.iodepth * of->clone_count;
    return of->reading->queue_depth ? of->reading->queue_depth : trace_lacks_times(of->trace);
}

/* Such a flow asks for what it needs, which may well be less than its share. */
static bool is_paced(const flow *of)
{
    const pace *timing = of->words ? &of->clones->pace : NULL;

    return !depth_of(of) ||
           (timing && (timing->is_limited || timing->arrivals_per_second > 0 || timing->think_ns));
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/*
 * What it has inside varies, up to about twice its share. Several places may come free at once, and
 * its turn ends early unless it has more than so many requests waiting.
 */
static uint64_t needed_depth(const rivals *all, const flow *of, uint64_t places)
{
    uint64_t own = (places * of->weight + all->total_weight - 1) / all->total_weight;

    return least(places, 2 * own + of->weight - 1) + least(places, of->weight) + (of->weight > 1);
}

/* Returns a flow that would not get its share, or NULL. */
static const flow *find_short(const rivals *all, uint64_t places)
{
    for (const flow *each = all->first; each < all->end; each++)
        if (!is_paced(each) && depth_of(each) < needed_depth(all, each, places))
            return each;
    return all->total_depth && all->total_depth <= places ? all->first : NULL;
}

static void check_rivals(const rivals *all, uint64_t places)
{
    const flow *short_one = find_short(all, places);
    uint64_t fitting = places;

    if (!short_one)
        return;
    while (fitting && find_short(all, fitting))
        fitting /= 2;
    if (!fitting)
        refuse("the weights cannot hold: %s has too few requests outstanding to use its turn. Give "
               "it an iodepth of at least %" PRIu64 ", and use --set host.queue_depth=1",
               find_short(all, 1)->name, needed_depth(all, find_short(all, 1), 1));
    refuse(
        "the weights cannot hold: they decide among requests that wait outside a full drive, and "
        "with host.queue_depth=%" PRIu64 ", the %" PRIu64 " of %s are too few for that. Use --set "
        "host.queue_depth=%" PRIu64 ", or a larger iodepth",
        places, depth_of(short_one), short_one->name, fitting);
}

void weights_check(const flow_set *flows, uint64_t places)
{
    const flow *end = flows->all + flows->count;

    for (const flow *first = flows->all; first < end;) {
        rivals all = {.first = first, .end = first};
        bool differ = false, is_bounded = true;
        for (; all.end < end && all.end->group == first->group; all.end++) {
            all.total_weight += all.end->weight;
            all.total_depth += depth_of(all.end);
            is_bounded &= depth_of(all.end) > 0;
            differ |= all.end->weight != first->weight;
        }
        all.total_depth *= is_bounded;
        if (differ)
            check_rivals(&all, places);
        first = all.end;
    }
}
