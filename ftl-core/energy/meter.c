/* SPDX-License-Identifier: MIT */
#include "energy/meter.h"

#include "support/memory.h"

#include <string.h>

/* Adds the time up to `end_ns`, in which the power does not change. */
static void pass_time(struct meter *meter, uint64_t end_ns, bool sleeps)
{
    uint128 *sums = meter->reading.sums;
    uint64_t length_ns = end_ns - meter->read_ns;
    meter->read_ns = end_ns;
    meter->aged += (uint128)length_ns * meter->ageing_speed;
    if (meter->is_off)
        return;
    if (sleeps) {
        sums[SUM_SLEEP_FJ] +=
            (uint128)length_ns * meter->states[meter->reading.state].max_microwatts;
        sums[SUM_ASLEEP_NS] += length_ns;
    } else {
        sums[SUM_IDLE_FJ] += (uint128)length_ns * meter->keys.idle_uw;
    }
    if (meter->is_throttled)
        sums[SUM_THROTTLED_NS] += length_ns;
}

/* Cells that work keep the drive at idle power, as GC's do when the host has left it. */
static void pass_steady_time(struct meter *meter, uint64_t end_ns)
{
    bool works = meter->read_ns < meter->supply.working_until_ns;
    bool sleeps = meter_is_asleep(meter) && !works;
    bool is_whole_step = heat_step_is_new(meter);
    if (works)
        end_ns = min_u64(end_ns, meter->supply.working_until_ns);
    pass_time(meter, min_u64(end_ns, meter->step_end_ns), sleeps);
    if (meter->read_ns == meter->step_end_ns && heat_end_step(meter) && is_whole_step) {
        uint64_t skipped_ns = (end_ns - meter->read_ns) / meter->step_ns * meter->step_ns;
        pass_time(meter, meter->read_ns + skipped_ns, sleeps);
        heat_pass_steps(meter, skipped_ns);
    }
}

/* A drive with requests cannot go to sleep sooner than one that became idle just now. */
void meter_plan(struct meter *meter)
{
    struct nand_supply *supply = &meter->supply;
    uint64_t idle_ms = meter->apst[meter->reading.state].idle_ms;
    uint64_t since_ns = meter->is_idle ? meter->idle_since_ns : meter->read_ns;
    supply->due_ns =
        min_u64(meter->step_end_ns, idle_ms ? since_ns + idle_ms * NS_PER_MS : TIME_NEVER);
    if (meter_is_asleep(meter))
        supply->due_ns = 0;
    bool limits_writes =
        meter->states[meter->working_state].max_microwatts < meter->writing_peak_uw;
    bool must_wait =
        max_u64(meter->paid_until_ns, meter->wake_end_ns) > (meter->host ? meter_now(meter) : 0);
    supply->ask_reads_from_ns = must_wait ? 0 : min_u64(supply->due_ns, meter->next_settling_ns);
    supply->ask_writes_from_ns = limits_writes ? 0 : supply->ask_reads_from_ns;
}

OFF_THE_HOT_PATH void meter_catch_up(struct meter *meter)
{
    uint64_t now_ns = meter_now(meter);
    for (;;) {
        uint64_t change_ns = states_next_change_ns(meter);
        if (change_ns <= meter->read_ns)
            states_enter(meter, meter->apst[meter->reading.state].state);
        else if (meter->read_ns < now_ns)
            pass_steady_time(meter, min_u64(change_ns, now_ns));
        else
            break;
    }
    meter_plan(meter);
}

static void catch_up(struct nand_supply *supply)
{
    meter_catch_up(CONTAINER_OF(supply, struct meter, supply));
}

void meter_read(struct meter *meter, struct meter_reading *reading)
{
    if (meter_now(meter) < meter->supply.due_ns)
        pass_time(meter, meter_now(meter), false);
    else
        meter_catch_up(meter);
    *reading = meter->reading;
    memcpy(reading->sums, meter->supply.spent_fj, sizeof meter->supply.spent_fj);
}

uint128 meter_work_fj(const struct meter *meter)
{
    const uint128 *flash_fj = meter->supply.spent_fj;
    return flash_fj[NAND_HOST] + flash_fj[NAND_GC] + flash_fj[NAND_MAP] + meter->controller_fj;
}

/* The host's operations blame the controller, which holds them. Others keep their own cause. */
static void add_wait(struct nand_supply *supply, struct nand_op *nand, uint64_t length_ns)
{
    struct meter *meter = CONTAINER_OF(supply, struct meter, supply);
    struct op *op = CONTAINER_OF(nand, struct op, nand);
    meter->reading.sums[SUM_HELD_NS] += length_ns;
    if (op->task.ledger)
        op->ledger.ns[nand->traffic == NAND_HOST ? FTL_CAUSE_CONTROLLER : op->cause] += length_ns;
}

struct meter *meter_create(const struct settings *settings)
{
    if (!energy_keys_of(settings)->idle_uw)
        return NULL;
    struct meter *meter = allocate(1, sizeof *meter);
    meter->keys = *energy_keys_of(settings);
    meter->supply = (struct nand_supply){
        .channel_uw = meter->keys.channel_uw,
        .catch_up = catch_up,
        .hold = caps_hold_cells,
        .add_wait = add_wait,
    };
    for (enum nand_kind kind = 0; kind < NAND_KINDS; kind++)
        meter->supply.plane_uw[kind] = kind == NAND_READ    ? meter->keys.read_uw
                                       : kind == NAND_ERASE ? meter->keys.erase_uw
                                                            : meter->keys.program_uw;
    meter->peak_uw = energy_peak_uw(settings);
    meter->writing_peak_uw = energy_writing_peak_uw(settings);
    meter->state_count = energy_list_states(settings, meter->states);
    meter->is_idle = meter->reading.has_been_read = true;
    heat_init(meter);
    states_reset(meter);
    return meter;
}

void meter_meet_host(struct meter *meter, struct host *host)
{
    meter->host = host;
    nand_array_supply_by(&host->flash->array, &meter->supply);
    caps_meet_host(meter);
    heat_meet_host(meter);
}

void meter_set_idle(struct meter *meter, bool is_idle)
{
    if (meter_now(meter) >= meter->supply.due_ns)
        meter_catch_up(meter);
    meter->is_idle = is_idle;
    meter->idle_since_ns = meter_now(meter);
}

void meter_switch(struct meter *meter, bool is_on)
{
    meter_catch_up(meter);
    meter->is_off = !is_on;
    meter->supply.working_until_ns = meter->wake_end_ns = meter->read_ns;
    meter->paid_until_ns = meter->writes_paid_until_ns = 0;
    if (is_on)
        states_reset(meter);
}

void meter_add_untimed(struct meter *meter, enum nand_class traffic,
                       const uint64_t operations[NAND_KINDS])
{
    const struct nand_part *part = &meter->host->settings->nand;
    const struct energy_keys *keys = &meter->keys;
    uint64_t programs = operations[NAND_PROGRAM] + operations[NAND_PARTIAL_PROGRAM];
    uint64_t copy_backs = operations[NAND_COPY_BACK];
    uint128 energy_fj =
        (uint128)(operations[NAND_READ] + copy_backs) * part->read_ns * keys->read_uw +
        (uint128)(programs + copy_backs) * part->program_ns * keys->program_uw +
        (uint128)operations[NAND_ERASE] * nand_erase_ns(part) * keys->erase_uw;
    meter_catch_up(meter);
    meter->supply.spent_fj[traffic] += energy_fj;
}
