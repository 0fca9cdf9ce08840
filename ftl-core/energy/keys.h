/* SPDX-License-Identifier: MIT */
/* The keys of power and heat. Power is in microwatts, and temperature in thousandths of 1 °C. */
#ifndef FTL_ENERGY_KEYS_H
#define FTL_ENERGY_KEYS_H

#include "media/settings.h"
#include "nvme-ftl.h"

#define MOST_CAPS 3
#define MOST_SLEEPS 2
#define MOST_POWER_STATES (MOST_CAPS + MOST_SLEEPS)

struct energy_keys {
    uint64_t idle_uw; /* 0 if the drive has no power figures */
    uint64_t read_uw, program_uw, erase_uw, channel_uw, core_uw, link_uw;
    uint64_t caps_uw[MOST_CAPS];
    struct sleep_keys {
        uint64_t power_uw, entry_ns, exit_ns;
    } sleeps[MOST_SLEEPS];
    uint64_t state, apst_ns;
    uint64_t rise_per_watt; /* 0 if the drive has no temperature */
    uint64_t time_constant_ns, ambient, throttle, warning, critical;
};

extern const struct module energy_module;

static inline const struct energy_keys *energy_keys_of(const struct settings *settings)
{
    return keys_of(settings, &energy_module);
}

/* Refuses states and temperatures that the drive cannot keep to. */
bool energy_check_keys(const struct settings *settings, ftl_error *error);

/* The planes that can work at one time. */
uint64_t energy_parallel_planes(const struct nand_part *part);

/* The drive's power with every plane, channel and core, and the link, at work. */
uint64_t energy_peak_uw(const struct settings *settings);

/* The same while the planes program or erase. */
uint64_t energy_writing_peak_uw(const struct settings *settings);

/* The power that holds the drive at thermal.throttle. */
uint64_t energy_throttled_uw(const struct energy_keys *keys);

/* Fills in NVMe's power states, the operational ones first. Returns how many there are. */
uint32_t energy_list_states(const struct settings *settings,
                            ftl_power_state states[MOST_POWER_STATES]);

#endif
