/* SPDX-License-Identifier: MIT */
/* What a victim policy sees of the candidates, and the rules for its answer. */
#include "space/victims/victims.h"

/* A fair policy that draws at random all but never gets this far. */
#define FUTILE_CHOICES_PER_CANDIDATE 32
#define LEAST_MEMORY 16 /* candidates */

static const struct superblock *candidate(const ftl_victims *victims, uint32_t id, const char *act)
{
    const struct victim_rules *rules = victims->rules;
    if (id == FTL_NONE)
        policy_broke_rule(rules->policy, "%s FTL_NONE, and must name one of the candidates.", act);
    if (id >= rules->policy->facts[FTL_BLOCKS] || id % rules->group_count != victims->group ||
        !rules->superblocks[id].is_candidate)
        policy_broke_rule(rules->policy, "%s block %u, which is not one of the candidates.", act,
                          id);
    return &rules->superblocks[id];
}

static void require_order(const ftl_victims *victims, ftl_victim_order order, const char *call)
{
    if (victims->rules->order != order)
        policy_broke_rule(victims->rules->policy, "called %s(), which is for another `order`.",
                          call);
}

/* The past counts for about as long as GC takes to go through half of the candidates. */
static void weigh_losses(struct ftl_victims *victims)
{
    double kept = 1 - 2.0 / (victims->count + LEAST_MEMORY);
    uint32_t elapsed = victims->clock - victims->chosen_at;
    victims->chosen_at = victims->clock;
    for (uint32_t stream = 0; stream < victims->rules->streams; stream++) {
        struct stream_losses *own = &victims->losses[stream];
        own->lost = own->lost * kept + own->newly_lost;
        own->exposure = own->exposure * kept + (own->valid_units + own->newly_lost / 2.0) * elapsed;
        own->newly_lost = 0;
    }
}

uint32_t victims_choose(struct ftl_victims *victims)
{
    if (victims->losses)
        weigh_losses(victims);
    ftl_policy *policy = victims->rules->policy;
    uint32_t victim = policy->type->victims->choose(policy, victims);
    if (candidate(victims, victim, "chose")->valid <= victims->rules->gainful_units)
        victims->futile_choices = 0;
    else if (++victims->futile_choices / FUTILE_CHOICES_PER_CANDIDATE > victims->count)
        policy_broke_rule(policy,
                          "chose %u blocks in a row that free no page. Sooner or later it must "
                          "choose one that does.",
                          victims->futile_choices);
    return victim;
}

uint32_t ftl_victims_count(const ftl_victims *victims)
{
    return victims->count;
}

/* The least count of valid units from `valid` up that a shelf has, or else `shelf_rings`. */
static uint32_t ring_from(const ftl_victims *victims, uint32_t shelf, uint32_t valid)
{
    uint32_t rings = victims->rules->shelf_rings;
    const uint32_t *heads = victims->index + (size_t)shelf * rings;
    while (valid < rings && !heads[valid])
        valid++;
    return valid;
}

static uint32_t head_of(const ftl_victims *victims, uint32_t shelf, uint32_t valid)
{
    uint32_t rings = victims->rules->shelf_rings;
    return valid < rings ? unit_unpack(victims->index[(size_t)shelf * rings + valid]) : FTL_NONE;
}

static uint32_t first_on_shelf(ftl_victims *victims, uint32_t shelf)
{
    victims->lowest[shelf] = ring_from(victims, shelf, victims->lowest[shelf]);
    return head_of(victims, shelf, victims->lowest[shelf]);
}

static uint32_t first_from_shelf(ftl_victims *victims, uint32_t shelf)
{
    uint32_t first = FTL_NONE;
    for (; first == FTL_NONE && shelf < victims_shelves(victims->rules); shelf++)
        first = first_on_shelf(victims, shelf);
    return first;
}

static uint32_t first_fuller(ftl_victims *victims, const struct superblock *block)
{
    uint32_t shelf = victims_shelf_of(victims->rules, block);
    uint32_t next = head_of(victims, shelf, ring_from(victims, shelf, block->valid + 1));
    return next != FTL_NONE ? next : first_from_shelf(victims, shelf + 1);
}

uint32_t ftl_victims_first(ftl_victims *victims)
{
    if (victims->rules->shelf_rings)
        return first_from_shelf(victims, 0);
    return victims->rules->order == FTL_BY_AGE ? unit_unpack(victims->index[0]) : victims->index[0];
}

uint32_t ftl_victims_next(ftl_victims *victims, uint32_t block)
{
    const struct superblock *at = candidate(victims, block, "walked on from");
    if (victims->rules->order == FTL_UNORDERED)
        return at->next + 1 < victims->count ? victims->index[at->next + 1] : FTL_NONE;
    if (unit_pack(at->next) != *victims_ring_of(victims, at))
        return at->next;
    return victims->rules->shelf_rings ? first_fuller(victims, at) : FTL_NONE;
}

uint32_t ftl_victims_next_fuller(ftl_victims *victims, uint32_t block)
{
    require_order(victims, FTL_BY_VALID, __func__);
    return first_fuller(victims, candidate(victims, block, "walked on from"));
}

uint32_t ftl_victims_first_of(ftl_victims *victims, uint32_t stream)
{
    require_order(victims, FTL_BY_STREAM, __func__);
    return stream < victims->rules->streams ? first_on_shelf(victims, stream) : FTL_NONE;
}

double ftl_victims_loss_rate(const ftl_victims *victims, uint32_t stream)
{
    require_order(victims, FTL_BY_STREAM, __func__);
    if (stream >= victims->rules->streams)
        return 1;
    return (victims->losses[stream].lost + 1) / (victims->losses[stream].exposure + 1);
}

uint32_t ftl_victims_draw(ftl_victims *victims)
{
    require_order(victims, FTL_UNORDERED, __func__);
    return victims->index[random_below(&victims->rules->random, victims->count)];
}

ftl_block ftl_victims_block(const ftl_victims *victims, uint32_t block)
{
    const struct victim_rules *rules = victims->rules;
    const struct superblock *own = candidate(victims, block, "asked about");
    return (ftl_block){
        .valid_units = own->valid,
        .valid_pages = own->valid > rules->gainful_units
                           ? rules->pages
                           : (own->valid + rules->units_per_page - 1) / rules->units_per_page,
        .pages = rules->pages,
        .stream = own->stream,
        .erases = rules->flash->cells.blocks[(size_t)block * rules->group_planes].erases,
        .age = victims->clock - own->filled_at,
        .unchanged_for = victims->clock - own->changed_at,
    };
}
