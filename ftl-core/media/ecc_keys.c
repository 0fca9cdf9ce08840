/* SPDX-License-Identifier: MIT */
/* The keys and counters of bit errors, of their correction, and of a drive that starts old. */
#include "media/ecc.h"

#include "support/messages.h"
#include "support/values.h"

#include <inttypes.h>

static const char *model_name(uint64_t index)
{
    return index == 0 ? "none" : chip_model_at(index) ? chip_model_at(index)->name : NULL;
}

static uint32_t next_in_order(ftl_policy *policy, const ftl_read *read)
{
    (void)policy;
    return read->attempts;
}

static const ftl_policy_type in_order = {.name = "in-order",
                                         .retry = &(const ftl_retry_steps){.next = next_in_order}};
static const ftl_policy_type *const retry_policies[] = {&in_order, NULL};

CONDITION(has_model, struct ecc_keys, keys->model, "with an errors.model");
CONDITION(minds_age, struct ecc_keys, keys->model || settings->refresh_ns,
          "with an errors.model, or refresh.age above 0");

static const struct option keys[] = {
    {SHARED_KEY("age.erases", nand.first_erases, COUNT, "0"), .is_fixed = true, RANGE(0, 10000000),
     .help = "The erases that every block has had when the drive is made."},
    {SHARED_KEY("age.data", data_age_ns, TIME, "0"), RANGE(0, OLDEST_NS), .condition = &minds_age,
     .help = "The age of the data that is on the drive before the run, such as 365d."},
    {KEY("errors.model", struct ecc_keys, model, CHOICE, "none"), .choice = model_name,
     .help = "The chip whose bit errors the flash has, by wear, age and reads."},
    {KEY("errors.temperature", struct ecc_keys, temperature, TEMPERATURE, "auto"),
     RANGE(0, 125 * MILLIDEGREES), .condition = &has_model,
     .help = "The temperature at which age.data and shelving count, and at which data ages unless "
             "the drive has a temperature of its own. Auto is 30C for tlc-48, and otherwise 25C."},
    {KEY("ecc.bits", struct ecc_keys, bits, COUNT, "72"), RANGE(1, 4096), .condition = &has_model,
     .help = "The bit errors that the code corrects in a codeword."},
    {KEY("ecc.codeword", struct ecc_keys, codeword_bytes, BYTES, "1KiB"), RANGE(512, 64 * KIB),
     .condition = &has_model, .help = "The data in a codeword."},
    {KEY("ecc.time", struct ecc_keys, decode_ns, TIME, "500ns"), RANGE(0, NS_PER_SECOND),
     .condition = &has_model, .help = "The time to decode a codeword. Each channel has a decoder."},
    {KEY("retry.policy", struct ecc_keys, policy, CHOICE, "in-order"), .chooses = RETRY_POLICY,
     .policies = retry_policies, .condition = &has_model,
     .help = "The order in which a read tries the chip's read voltages."},
    {KEY("retry.steps", struct ecc_keys, steps, COUNT, "40"), RANGE(0, FTL_MAX_RETRY_STEPS),
     .condition = &has_model,
     .help = "The read voltages beyond the default. A page that none decodes is unreadable."},
    {KEY("retry.gain", struct ecc_keys, gain, SHARE, "95.9%"), RANGE(WHOLE / 100, WHOLE),
     .condition = &has_model, .help = "The share of a page's bit errors that each step leaves."},
    {KEY("retry.window", struct ecc_keys, window, COUNT, "4"), RANGE(1, FTL_MAX_RETRY_STEPS + 1),
     .condition = &has_model,
     .help = "How many steps in a row decode a page. Later ones overshoot, which only a plug-in's "
             "retry.policy can meet."},
    {0},
};

static void report(struct figures *out, const void *own, const struct settings *settings)
{
    (void)settings;
    const struct ecc_counters *counters = own;
    figures_enter(out, "errors.");
    put_count(out, "reads", counters->reads);
    put_real(out, "bit_error_rate",
             counters->reads ? counters->rate_sum / (double)counters->reads : 0);
    put_count(out, "retries", counters->retries);
    put_ratio(out, "retries_per_read", counters->retries, counters->reads);
    put_count(out, "uncorrectable_reads", counters->uncorrectable_reads);
    put_count(out, "reads_beyond_range", counters->reads_beyond_range);
}

const struct module ecc_module = {
    .keys = keys,
    .keys_size = sizeof(struct ecc_keys),
    .counters_size = sizeof(struct ecc_counters),
    .report = report,
};

const struct chip_model *ecc_model_of(const struct settings *settings)
{
    const struct ecc_keys *own = keys_of(settings, &ecc_module);
    return chip_model_at(own->model);
}

uint64_t ecc_oldest_ns(const struct settings *settings)
{
    const struct ecc_keys *own = keys_of(settings, &ecc_module);
    const struct chip_model *model = chip_model_at(own->model);
    if (!model)
        return OLDEST_NS;
    double seconds = (double)model->most_days * SECONDS_PER_DAY /
                     ageing_speed((double)own->temperature / MILLIDEGREES, model->celsius);
    return min_u64((uint64_t)(seconds + 0.5), OLDEST_NS / NS_PER_SECOND) * NS_PER_SECOND;
}

bool ecc_check_age(const struct settings *settings, const char *name, uint64_t age_ns,
                   ftl_error *error)
{
    const struct ecc_keys *own = keys_of(settings, &ecc_module);
    double day_ns = (double)SECONDS_PER_DAY * NS_PER_SECOND;
    if (age_ns <= ecc_oldest_ns(settings))
        return true;
    refuse(error, "%s would make data %.6g days old, and the most is %.6g days", name,
           (double)age_ns / day_ns, (double)ecc_oldest_ns(settings) / day_ns);
    if (own->model)
        message_append(error, " for errors.model=%s at errors.temperature=%s",
                       model_name(own->model),
                       format_value(OPTION_TEMPERATURE, own->temperature).text);
    message_append(error, ".");
    return false;
}

bool ecc_configure(struct settings *settings, ftl_error *error)
{
    struct ecc_keys *own = keys_of(settings, &ecc_module);
    const struct chip_model *model = chip_model_at(own->model);
    const struct nand_part *part = &settings->nand;
    if (!model)
        return true;
    if (own->temperature == AUTO)
        own->temperature = model->celsius * MILLIDEGREES;
    if (part->first_erases > model->most_erases)
        return refuse(error,
                      "age.erases (%" PRIu64 ") is beyond the range of errors.model=%s, which is "
                      "from 0 to %u.",
                      part->first_erases, model->name, model->most_erases);
    if (part->faults.read_retries)
        return refuse(error, "errors.model decides the retries, so it needs fault.read_retries=0.");
    if (part->copy_back)
        return refuse(error, "errors.model needs nand.copy_back=off: a copy that stays in the chip "
                             "is not corrected.");
    return ecc_check_age(settings, "age.data", settings->data_age_ns, error);
}
