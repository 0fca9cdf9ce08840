/* SPDX-License-Identifier: MIT */
/*
 * The power that a drive draws, and what follows from it: caps, sleep and heat.
 *
 * Energy is power times time, in femtojoules: microwatts times nanoseconds. The meter has no timer
 * of its own. It catches up with the clock whenever work comes or a figure is asked for, in integer
 * steps that are the same however often that is. So looking at it changes no result.
 *
 * A drive without power figures has no meter.
 */
#ifndef FTL_METER_H
#define FTL_METER_H

#include "energy/keys.h"
#include "host/host.h"
#include "supply.h"

/* What a meter adds up. The first are the supply's femtojoules, and only a sample has them. */
enum meter_sum {
    SUM_IDLE_FJ = NAND_CLASSES,
    SUM_SLEEP_FJ,
    SUM_ASLEEP_NS,
    SUM_WAKES,
    SUM_WAKING_NS,
    SUM_HELD_NS,
    SUM_THROTTLED_NS,
    METER_SUMS
};

struct meter_reading {
    uint128 sums[METER_SUMS];
    uint64_t temperature, hottest; /* in millionths of 1 °C */
    uint32_t state;
    bool has_been_read; /* false only in a sample that was never taken */
};

struct apst_entry {
    uint32_t idle_ms, state; /* it is unused if the time is 0 */
};

struct meter {
    struct meter_reading reading;
    /* Until its `due_ns` the drive stays awake, in one state and in one step of its temperature. */
    struct nand_supply supply;
    struct host *host;
    struct energy_keys keys;
    uint64_t peak_uw, writing_peak_uw;
    uint64_t read_ns; /* the time of `reading` */
    bool is_off, is_idle, is_throttled, has_been_capped;

    /* states.c */
    uint32_t state_count, woke_from;
    uint32_t working_state; /* the last operational one */
    ftl_power_state states[MOST_POWER_STATES];
    struct apst_entry apst[MOST_POWER_STATES];
    uint64_t idle_since_ns; /* in the present state */
    uint64_t entered_ns;    /* when the present sleep has been entered, or will have been */
    uint64_t wake_start_ns, wake_end_ns;

    /* caps.c */
    uint64_t spare_uw; /* what the present cap leaves above idle power; 0 if it is no limit */
    uint64_t paid_until_ns, writes_paid_until_ns; /* by the first rule, and by the second */
    uint64_t settled_spare_uw, next_settling_ns;
    uint64_t sampled_cores_ns, sampled_link_ns;
    void (*enter_unheld)(struct request *request);
    struct list held;
    struct timer timer;
    uint128 controller_fj; /* as of those samples */
    uint128 settled_fj;    /* the work that `paid_until_ns` covers */

    /* heat.c */
    uint128 step_start_fj;
    uint64_t step_ns, step_end_ns; /* the second is TIME_NEVER without a temperature */
    uint64_t throttles, warning_ns, critical_ns;
    /* Under errors.model: how fast data ages in this step, and that times the time so far. */
    uint64_t ageing_speed;
    uint128 aged;
};

/* meter.c */

/* Returns a meter for the caller to free(), or NULL if the drive has no power figures. */
struct meter *meter_create(const struct settings *settings);

/* Connects the meter to a new controller, and to its flash. */
void meter_meet_host(struct meter *meter, struct host *host);

void meter_catch_up(struct meter *meter);

/* Catches up, and samples the meter. */
void meter_read(struct meter *meter, struct meter_reading *reading);

/* Call it when the state, the APST table or the cap has changed. */
void meter_plan(struct meter *meter);

/* The energy beyond idle power so far. That of the cores and the link lags a little. */
uint128 meter_work_fj(const struct meter *meter);

/* Call it when the drive gets a request after having none, and when it has none again. */
void meter_set_idle(struct meter *meter, bool is_idle);

/* A drive that gets its power back is in its first state. */
void meter_switch(struct meter *meter, bool is_on);

/* Counts flash operations that were carried out at once, each at its rated time. */
void meter_add_untimed(struct meter *meter, enum nand_class traffic,
                       const uint64_t operations[NAND_KINDS]);

static inline uint64_t meter_now(const struct meter *meter)
{
    return engine_now(meter->host->engine);
}

static inline bool meter_is_asleep(const struct meter *meter)
{
    return !meter->states[meter->reading.state].is_operational;
}

/* states.c. Catch up before each. */

/* Restores power.state and the APST table of the keys. */
void states_reset(struct meter *meter);
void states_enter(struct meter *meter, uint32_t state);

/* When APST will next change the state, or TIME_NEVER. */
uint64_t states_next_change_ns(const struct meter *meter);

/* Starts to wake the drive if it sleeps. It is ready at `wake_end_ns`. */
void states_wake(struct meter *meter);

/* The part of the time since `arrival_ns` in which the drive was waking. */
uint64_t states_waking_ns(const struct meter *meter, uint64_t arrival_ns);

/* caps.c */

/* Call it when the state or the throttling has changed. */
void caps_update(struct meter *meter);

/* Puts the meter in front of the host's command set, where requests wait for power. */
void caps_meet_host(struct meter *meter);

/* The supply's `hold`. */
uint64_t caps_hold_cells(struct nand_supply *supply, enum nand_kind kind, uint32_t planes,
                         uint64_t length_ns);

/* heat.c */

void heat_init(struct meter *meter);

/* Has the flash's data age at the drive's temperature, if it has one and the flash has bit errors.
 */
void heat_meet_host(struct meter *meter);

/* The present temperature, in thousandths of 1 °C. It needs thermal.rise_per_watt. */
uint64_t meter_temperature(struct meter *meter);

/* Ends the step that ends at `read_ns`. Returns whether the temperature has settled. */
bool heat_end_step(struct meter *meter);

/* Whether a step has begun just now, and has had no work yet. */
bool heat_step_is_new(const struct meter *meter);

/* Counts whole steps that have been metered, at the present temperature. */
void heat_pass_steps(struct meter *meter, uint64_t length_ns);

#endif
