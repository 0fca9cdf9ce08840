/* SPDX-License-Identifier: MIT */
/*
 * Keeping to a cap, by two rules.
 *
 * 1. The mean. Energy beyond idle power is a debt, which the cap pays off as time passes. Requests
 *    and cells wait until the debt so far is paid. Heat sets such a cap too.
 * 2. The peak. A program or an erase cannot be called back, so firmware starts only as many as
 *    would fit if all else were busy too. If a state's cap leaves some share of the drive's peak
 *    while writing, above idle power, that share of the planes may program or erase at a time.
 */
#include "energy/meter.h"

/* The cap holds on average over this time, so that a light load never waits. */
#define AVERAGING_NS (10 * NS_PER_MS)

void caps_update(struct meter *meter)
{
    uint64_t cap_uw = meter->states[meter->working_state].max_microwatts;
    if (meter->is_throttled)
        cap_uw = min_u64(cap_uw, energy_throttled_uw(&meter->keys));
    uint64_t spare_uw = cap_uw < meter->peak_uw ? cap_uw - meter->keys.idle_uw : 0;
    if (spare_uw != meter->spare_uw)
        meter->next_settling_ns = 0;
    meter->spare_uw = spare_uw;
    meter->has_been_capped |= spare_uw > 0;
    meter_plan(meter);
}

static void sample_controller(struct meter *meter)
{
    const struct host *host = meter->host;
    uint64_t link_ns = host->link[TO_HOST].busy_ns + host->link[FROM_HOST].busy_ns;
    uint64_t cores_ns = 0;
    for (uint64_t core = 0; core < host->keys.cores; core++)
        cores_ns += host->cores[core].busy_ns;
    meter->controller_fj += (uint128)(cores_ns - meter->sampled_cores_ns) * meter->keys.core_uw +
                            (uint128)(link_ns - meter->sampled_link_ns) * meter->keys.link_uw;
    meter->sampled_cores_ns = cores_ns;
    meter->sampled_link_ns = link_ns;
}

/* Adds the energy since the last call to the debt. */
static void add_debt(struct meter *meter, uint64_t now_ns)
{
    sample_controller(meter);
    uint128 work_fj = meter_work_fj(meter);
    if (meter->settled_spare_uw)
        meter->paid_until_ns += (uint64_t)((work_fj - meter->settled_fj) / meter->settled_spare_uw);
    meter->paid_until_ns = max_u64(meter->paid_until_ns, now_ns - min_u64(AVERAGING_NS, now_ns));
    meter->settled_fj = work_fj;
    meter->settled_spare_uw = meter->spare_uw;
}

/* Returns when the debt is paid. It is counted again then, or once the peak could have made one. */
static uint64_t settle(struct meter *meter)
{
    uint64_t now_ns = meter_now(meter);
    if (now_ns >= meter->supply.due_ns)
        meter_catch_up(meter);
    if (now_ns >= meter->next_settling_ns) {
        add_debt(meter, now_ns);
        uint64_t credit_ns = now_ns - min_u64(meter->paid_until_ns, now_ns);
        uint64_t safe_ns =
            meter->spare_uw ? credit_ns * meter->spare_uw / (meter->peak_uw - meter->keys.idle_uw)
                            : AVERAGING_NS;
        meter->next_settling_ns =
            max_u64(now_ns + safe_ns, meter->spare_uw ? meter->paid_until_ns : 0);
        meter_plan(meter);
    }
    return meter->spare_uw ? max_u64(meter->paid_until_ns, now_ns) : now_ns;
}

HOT_PATH uint64_t caps_hold_cells(struct nand_supply *supply, enum nand_kind kind, uint32_t planes,
                                  uint64_t length_ns)
{
    struct meter *meter = CONTAINER_OF(supply, struct meter, supply);
    uint64_t now_ns = meter_now(meter);
    uint64_t start_ns = settle(meter);
    uint64_t cap_uw = meter->states[meter->working_state].max_microwatts;
    if (kind == NAND_READ || cap_uw >= meter->writing_peak_uw)
        return start_ns - now_ns;
    /* The planes that are allowed would need this long for the command, if they shared it. */
    uint64_t turn_ns =
        (uint64_t)((uint128)length_ns * planes * (meter->writing_peak_uw - meter->keys.idle_uw) /
                   ((uint128)(cap_uw - meter->keys.idle_uw) *
                    energy_parallel_planes(&meter->host->settings->nand)));
    meter->writes_paid_until_ns = max_u64(meter->writes_paid_until_ns, now_ns) + turn_ns;
    return max_u64(start_ns + length_ns, meter->writes_paid_until_ns) - length_ns - now_ns;
}

/* All who wait go on together, or flash work that began earlier could keep them out for good. */
static void release_requests(struct timer *timer)
{
    struct meter *meter = CONTAINER_OF(timer, struct meter, timer);
    for (struct request *request; !meter->host->power->is_off &&
                                  (request = LIST_FIRST(&meter->held, struct request, link));) {
        list_remove(&request->link);
        ledger_charge(&request->ledger, FTL_CAUSE_CONTROLLER, meter_now(meter));
        meter->enter_unheld(request);
    }
}

/* Returns whether the request has to wait, for the drive to wake or for its debt to be paid. */
OFF_THE_HOT_PATH static bool hold_request(struct meter *meter, struct request *request)
{
    uint64_t now_ns = meter_now(meter);
    if (list_is_empty(&meter->held)) {
        uint64_t start_ns = settle(meter);
        states_wake(meter);
        start_ns = max_u64(start_ns, meter->wake_end_ns);
        if (start_ns == now_ns)
            return false;
        timer_arm(&meter->host->engine->events, &meter->timer, start_ns - now_ns);
    }
    list_append(&meter->held, &request->link);
    return true;
}

static void enter(struct request *request)
{
    struct nand_supply *supply = request->host->flash->array.supply;
    struct meter *meter = CONTAINER_OF(supply, struct meter, supply);
    if ((meter_now(meter) < supply->ask_reads_from_ns && list_is_empty(&meter->held)) ||
        !hold_request(meter, request))
        meter->enter_unheld(request);
}

void caps_meet_host(struct meter *meter)
{
    list_init(&meter->held);
    meter->timer.fire = release_requests;
    meter->sampled_cores_ns = meter->sampled_link_ns = 0;
    meter->enter_unheld = meter->host->commands.enter;
    meter->host->commands.enter = enter;
}
