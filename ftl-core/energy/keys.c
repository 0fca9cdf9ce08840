/* SPDX-License-Identifier: MIT */
#include "energy/keys.h"

#include "host/host.h"
#include "support/messages.h"
#include "support/values.h"

#include <inttypes.h>

#define MOST_UW (655 * MICROWATTS) /* which Identify can still state */
#define HOTTEST (200 * MILLIDEGREES)
#define SLOWEST_CAP 100 /* a cap may slow the drive down by this factor */

#define POWER_TEXT(value) format_value(OPTION_POWER, value).text
#define HEAT_TEXT(value) format_value(OPTION_TEMPERATURE, value).text

CONDITION(draws_power, struct energy_keys, keys->idle_uw > 0, "with power.idle above 0");
CONDITION(sleeps, struct energy_keys, keys->idle_uw && keys->sleeps[0].power_uw,
          "with power.sleep_1 above 0");
CONDITION(sleeps_deeply, struct energy_keys, keys->idle_uw && keys->sleeps[1].power_uw,
          "with power.sleep_2 above 0");
CONDITION(heats, struct energy_keys, keys->idle_uw && keys->rise_per_watt,
          "with thermal.rise_per_watt above 0");

#define POWER_KEY(name, field)                                                                     \
    KEY(name, struct energy_keys, field, POWER, "0W"), RANGE(0, MOST_UW), .condition = &draws_power
#define LATENCY_KEY(name, field, when)                                                             \
    KEY(name, struct energy_keys, field, TIME, "0"), RANGE(0, LONGEST_NS), .condition = &(when)
#define HEAT_KEY(name, field, initial)                                                             \
    KEY(name, struct energy_keys, field, TEMPERATURE, initial), RANGE(0, HOTTEST),                 \
        .condition = &heats

static const struct option options[] = {
    {KEY("power.idle", struct energy_keys, idle_uw, POWER, "0W"), RANGE(0, MOST_UW),
     .help = "The power of the drive when it is awake and does nothing. With 0, the drive has no "
             "power figures, and its result has no energy."},
    {POWER_KEY("power.read", read_uw), .help = "Further power of one plane while it senses."},
    {POWER_KEY("power.program", program_uw),
     .help = "Further power of one plane while it programs."},
    {POWER_KEY("power.erase", erase_uw), .help = "Further power of one plane while it erases."},
    {POWER_KEY("power.channel", channel_uw),
     .help = "Further power of one channel while it carries a command or data."},
    {POWER_KEY("power.core", core_uw), .help = "Further power of one core while it works."},
    {POWER_KEY("power.link", link_uw),
     .help = "Further power of one direction of the host link while it carries data."},
    {POWER_KEY("power.cap_0", caps_uw[0]),
     .help = "The cap of NVMe power state 0. With 0, that state has none."},
    {POWER_KEY("power.cap_1", caps_uw[1]),
     .help = "The cap of power state 1; 0 if there is no second operational state."},
    {POWER_KEY("power.cap_2", caps_uw[2]),
     .help = "The cap of power state 2; 0 if there is no third operational state."},
    {POWER_KEY("power.sleep_1", sleeps[0].power_uw),
     .help = "The power of the first non-operational state, which is numbered after the "
             "operational ones; 0 if there is none."},
    {LATENCY_KEY("power.sleep_1_entry_time", sleeps[0].entry_ns, sleeps),
     .help = "The time to enter the first non-operational state."},
    {LATENCY_KEY("power.sleep_1_exit_time", sleeps[0].exit_ns, sleeps),
     .help = "The time to leave the first non-operational state."},
    {POWER_KEY("power.sleep_2", sleeps[1].power_uw),
     .help = "The power of a second, deeper non-operational state; 0 if there is none."},
    {LATENCY_KEY("power.sleep_2_entry_time", sleeps[1].entry_ns, sleeps_deeply),
     .help = "The time to enter the second non-operational state."},
    {LATENCY_KEY("power.sleep_2_exit_time", sleeps[1].exit_ns, sleeps_deeply),
     .help = "The time to leave the second non-operational state."},
    {KEY("power.state", struct energy_keys, state, COUNT, "0"), RANGE(0, MOST_POWER_STATES - 1),
     .condition = &draws_power, .help = "The NVMe power state at the start, and after a reset."},
    {KEY("power.apst_time", struct energy_keys, apst_ns, TIME, "0"),
     RANGE(0, FTL_MAX_APST_MS *NS_PER_MS), .condition = &sleeps,
     .help = "The idle time after which the drive enters its deepest state, until a host sets "
             "its own APST table; 0 is never."},
    {KEY("thermal.rise_per_watt", struct energy_keys, rise_per_watt, TEMPERATURE, "0C"),
     RANGE(0, HOTTEST), .condition = &draws_power,
     .help = "How far each watt holds the drive above thermal.ambient in the end. With 0, the "
             "drive has no temperature of its own."},
    {KEY("thermal.time_constant", struct energy_keys, time_constant_ns, TIME, "100s"),
     RANGE(NS_PER_MS, 86400 * NS_PER_SECOND), .condition = &heats,
     .help = "The time in which the temperature goes 63% of the way to where it will settle."},
    {HEAT_KEY("thermal.ambient", ambient, "25C"), .help = "The temperature of the air."},
    {HEAT_KEY("thermal.throttle", throttle, "80C"),
     .help = "From this temperature on, the drive draws only the power that it can shed."},
    {HEAT_KEY("thermal.warning", warning, "82C"),
     .help = "The warning temperature that Identify gives, from which SMART warns."},
    {HEAT_KEY("thermal.critical", critical, "85C"),
     .help = "The critical temperature that Identify gives."},
    {0},
};

const struct module energy_module = {.keys = options, .keys_size = sizeof(struct energy_keys)};

uint64_t energy_parallel_planes(const struct nand_part *part)
{
    return part->channels * part->ways * (part->die_interleave ? part->dies : 1) *
           (part->multi_plane ? part->planes : 1);
}

static uint64_t peak_with_planes_at(const struct settings *settings, uint64_t plane_uw)
{
    const struct energy_keys *keys = energy_keys_of(settings);
    const struct host_keys *host = host_keys_of(settings);
    uint64_t directions = host->link_bytes_per_second ? 1 + host->link_duplex : 0;
    return keys->idle_uw + energy_parallel_planes(&settings->nand) * plane_uw +
           settings->nand.channels * keys->channel_uw + host->cores * keys->core_uw +
           directions * keys->link_uw;
}

uint64_t energy_writing_peak_uw(const struct settings *settings)
{
    const struct energy_keys *keys = energy_keys_of(settings);
    return peak_with_planes_at(settings, max_u64(keys->program_uw, keys->erase_uw));
}

uint64_t energy_peak_uw(const struct settings *settings)
{
    return max_u64(energy_writing_peak_uw(settings),
                   peak_with_planes_at(settings, energy_keys_of(settings)->read_uw));
}

uint64_t energy_throttled_uw(const struct energy_keys *keys)
{
    return (keys->throttle - min_u64(keys->ambient, keys->throttle)) * MICROWATTS /
           keys->rise_per_watt;
}

uint32_t energy_list_states(const struct settings *settings,
                            ftl_power_state states[MOST_POWER_STATES])
{
    const struct energy_keys *keys = energy_keys_of(settings);
    uint32_t count = 0;
    if (!keys->idle_uw)
        return 0;
    states[count++] = (ftl_power_state){
        .max_microwatts = keys->caps_uw[0] ? keys->caps_uw[0] : energy_peak_uw(settings),
        .is_operational = true,
    };
    for (; count < MOST_CAPS && keys->caps_uw[count]; count++)
        states[count] = (ftl_power_state){keys->caps_uw[count], .is_operational = true};
    for (const struct sleep_keys *sleep = keys->sleeps;
         sleep < keys->sleeps + MOST_SLEEPS && sleep->power_uw; sleep++)
        states[count++] =
            (ftl_power_state){sleep->power_uw, sleep->entry_ns, sleep->exit_ns, false};
    return count;
}

static uint64_t least_cap_uw(const struct settings *settings)
{
    uint64_t idle_uw = energy_keys_of(settings)->idle_uw;
    return idle_uw + max_u64(divide_up(energy_peak_uw(settings) - idle_uw, SLOWEST_CAP), 1);
}

static bool check_caps(const struct settings *settings, ftl_error *error)
{
    const struct energy_keys *keys = energy_keys_of(settings);
    for (int index = 0; index < MOST_CAPS; index++) {
        uint64_t cap_uw = keys->caps_uw[index];
        if (cap_uw && cap_uw < least_cap_uw(settings))
            return refuse(error,
                          "power.cap_%d (%s) leaves no power to work with. It must be at least %s: "
                          "power.idle (%s), and 1%% of the rest of the drive's peak (%s).",
                          index, POWER_TEXT(cap_uw), POWER_TEXT(least_cap_uw(settings)),
                          POWER_TEXT(keys->idle_uw), POWER_TEXT(energy_peak_uw(settings)));
        if (index > 0 && cap_uw > keys->caps_uw[index - 1])
            return refuse(error,
                          "power.cap_%d (%s) must be at most power.cap_%d (%s), as NVMe lists "
                          "states by falling power.",
                          index, POWER_TEXT(cap_uw), index - 1,
                          POWER_TEXT(keys->caps_uw[index - 1]));
    }
    return true;
}

static bool check_states(const struct settings *settings, ftl_error *error)
{
    const struct energy_keys *keys = energy_keys_of(settings);
    uint64_t above_uw = keys->idle_uw;
    for (int index = 0; index < MOST_SLEEPS; index++) {
        if (keys->sleeps[index].power_uw > above_uw)
            return refuse(error, "power.sleep_%d (%s) must be at most %s (%s).", index + 1,
                          POWER_TEXT(keys->sleeps[index].power_uw),
                          index ? "power.sleep_1" : "power.idle", POWER_TEXT(above_uw));
        above_uw = keys->sleeps[index].power_uw;
    }
    if (keys->apst_ns % NS_PER_MS)
        return refuse(error, "power.apst_time must be whole milliseconds, as in NVMe.");
    ftl_power_state states[MOST_POWER_STATES];
    uint32_t count = energy_list_states(settings, states);
    return keys->state < count ||
           refuse(error,
                  "power.state=%" PRIu64 " is no state of this drive, whose last is %" PRIu32
                  ". power.cap_1, power.cap_2, power.sleep_1 and power.sleep_2 each add one.",
                  keys->state, count - 1);
}

static bool check_heat(const struct settings *settings, ftl_error *error)
{
    const struct energy_keys *keys = energy_keys_of(settings);
    uint64_t least =
        keys->ambient + divide_up(least_cap_uw(settings) * keys->rise_per_watt, MICROWATTS);
    if (keys->throttle < least)
        return refuse(error,
                      "thermal.throttle (%s) must be at least %s, which the drive reaches when it "
                      "is all but idle. Raise it, or lower thermal.ambient or "
                      "thermal.rise_per_watt.",
                      HEAT_TEXT(keys->throttle), HEAT_TEXT(least));
    return keys->warning <= keys->critical ||
           refuse(error, "thermal.warning (%s) must be at most thermal.critical (%s).",
                  HEAT_TEXT(keys->warning), HEAT_TEXT(keys->critical));
}

bool energy_check_keys(const struct settings *settings, ftl_error *error)
{
    const struct energy_keys *keys = energy_keys_of(settings);
    return !keys->idle_uw || (check_caps(settings, error) && check_states(settings, error) &&
                              (!keys->rise_per_watt || check_heat(settings, error)));
}
