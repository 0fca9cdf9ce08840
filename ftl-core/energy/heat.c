/* SPDX-License-Identifier: MIT */
/*
 * The drive as one body, which its power heats and the air cools. In each step the temperature goes
 * a fixed share of the way to where that step's mean power would hold it.
 */
#include "energy/meter.h"
#include "media/ecc.h"

#define STEPS 256             /* in a time constant */
#define FINE 1000             /* the meter's parts of a key's thousandth of a degree */
#define USUAL_SPEED (1 << 24) /* of ageing, which it is at errors.temperature */
#define HOTTEST_FOR_AGEING 200.0

static uint64_t settled_temperature(const struct energy_keys *keys, uint128 power_uw)
{
    return keys->ambient * FINE + (uint64_t)(power_uw * keys->rise_per_watt * FINE / MICROWATTS);
}

void heat_init(struct meter *meter)
{
    const struct energy_keys *keys = &meter->keys;
    meter->step_end_ns = TIME_NEVER;
    if (!keys->rise_per_watt)
        return;
    meter->step_end_ns = meter->step_ns = keys->time_constant_ns / STEPS;
    meter->reading.temperature = settled_temperature(keys, keys->idle_uw);
}

static void set_ageing_speed(struct meter *meter)
{
    const struct ecc *ecc = meter->host->flash->ecc;
    if (!ecc)
        return;
    double celsius = (double)meter->reading.temperature / (FINE * MILLIDEGREES);
    double speed = ageing_speed(celsius < HOTTEST_FOR_AGEING ? celsius : HOTTEST_FOR_AGEING,
                                (double)ecc->keys.temperature / MILLIDEGREES);
    meter->ageing_speed = max_u64((uint64_t)(speed * USUAL_SPEED), 1);
}

static struct ageing_pace ageing_pace(void *context)
{
    struct meter *meter = context;
    meter_catch_up(meter);
    uint128 aged_ns = meter->aged / USUAL_SPEED;
    return (struct ageing_pace){aged_ns < OLDEST_NS ? (uint64_t)aged_ns : OLDEST_NS,
                                meter->step_end_ns, (double)meter->ageing_speed / USUAL_SPEED};
}

void heat_meet_host(struct meter *meter)
{
    const struct flash *flash = meter->host->flash;
    if (!flash->ecc || !meter->keys.rise_per_watt)
        return;
    set_ageing_speed(meter);
    flash->ages->pace = ageing_pace;
    flash->ages->context = meter;
}

uint64_t meter_temperature(struct meter *meter)
{
    meter_catch_up(meter);
    return meter->reading.temperature / FINE;
}

static uint128 total_fj(const struct meter *meter)
{
    return meter_work_fj(meter) + meter->reading.sums[SUM_IDLE_FJ] +
           meter->reading.sums[SUM_SLEEP_FJ];
}

bool heat_step_is_new(const struct meter *meter)
{
    return meter->step_end_ns - meter->read_ns == meter->step_ns &&
           total_fj(meter) == meter->step_start_fj;
}

void heat_pass_steps(struct meter *meter, uint64_t length_ns)
{
    uint64_t temperature = meter->reading.temperature;
    if (temperature >= meter->keys.critical * FINE)
        meter->critical_ns += length_ns;
    else if (temperature >= meter->keys.warning * FINE)
        meter->warning_ns += length_ns;
    meter->step_end_ns += length_ns;
    meter->step_start_fj = total_fj(meter);
}

OFF_THE_HOT_PATH bool heat_end_step(struct meter *meter)
{
    struct meter_reading *reading = &meter->reading;
    uint64_t before = reading->temperature;
    uint64_t goal = settled_temperature(&meter->keys,
                                        (total_fj(meter) - meter->step_start_fj) / meter->step_ns);
    heat_pass_steps(meter, meter->step_ns);
    reading->temperature =
        goal > before ? before + (goal - before) / STEPS : before - (before - goal) / STEPS;
    set_ageing_speed(meter);
    reading->hottest = max_u64(reading->hottest, reading->temperature);

    uint64_t limit = meter->keys.throttle * FINE;
    bool was_throttled = meter->is_throttled;
    /* It ends a degree lower, so that a drive at its limit does not go in and out. */
    meter->is_throttled = reading->temperature + (was_throttled ? MILLIDEGREES * FINE : 0) >= limit;
    meter->throttles += meter->is_throttled && !was_throttled;
    caps_update(meter);
    return reading->temperature == before;
}
