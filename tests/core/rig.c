/* SPDX-License-Identifier: MIT */
#include "rig.h"

#include "support/fatal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

ftl_config *rig_config(const char *settings, ftl_error *error)
{
    char words[MAX_SETTINGS];
    snprintf(words, sizeof words, "%s", settings);
    ftl_config *config = ftl_config_load("textbook", error);
    bool wants_least = false;
    bool is_valid = true;
    char *rest = words;
    for (char *word; is_valid && (word = strtok_r(rest, " ", &rest));) {
        if (strncmp(word, "profile=", strlen("profile=")) == 0) {
            ftl_config_free(config);
            config = ftl_config_load(word + strlen("profile="), error);
            is_valid = config != NULL;
        } else if (strcmp(word, "ftl.spare=least") == 0) {
            wants_least = true;
        } else {
            wants_least &= strncmp(word, "ftl.spare=", strlen("ftl.spare=")) != 0;
            is_valid = ftl_config_set(config, word, error);
        }
    }
    struct settings unused;
    uint64_t least = is_valid && wants_least ? config_least_spare(config, &unused) : AUTO;
    if (least != AUTO)
        config->given.spare = least;
    if (is_valid && ftl_config_resolve(config, false, error))
        return config;
    ftl_config_free(config);
    return NULL;
}

const char *rig_refusal(const char *settings)
{
    static ftl_error error;
    ftl_config *config = rig_config(settings, &error);
    bool is_accepted = config != NULL;
    ftl_config_free(config);
    return is_accepted ? "" : error.message;
}

ftl_drive *rig_drive_with(const char *settings, uint64_t seed, ftl_completion_fn *on_completion,
                          void *owner)
{
    ftl_error error;
    ftl_config *config = rig_config(settings, &error);
    if (!config)
        fatal_bug("%s: %s", settings, error.message);
    ftl_drive *drive = ftl_drive_create(config, seed, on_completion, owner, &error);
    ftl_config_free(config);
    return drive;
}

static void note_outcome(void *owner, const ftl_completion *completion)
{
    (void)owner;
    struct outcome *outcome = completion->context;
    if (!outcome)
        return;
    outcome->is_done = true;
    outcome->status = completion->status;
    outcome->completion_ns = completion->completion_ns;
    outcome->latency_ns = completion->completion_ns - completion->arrival_ns;
    memcpy(outcome->causes_ns, completion->causes_ns, sizeof outcome->causes_ns);
}

ftl_drive *rig_drive(const char *format, ...)
{
    char settings[MAX_SETTINGS];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(settings, sizeof settings, format, arguments);
    va_end(arguments);
    return rig_drive_with(settings, 1, note_outcome, NULL);
}

ftl_drive *rig_open_config(ftl_config *config, const char *path, unsigned flags, ftl_error *error)
{
    ftl_drive *drive =
        config ? ftl_drive_open(config, 1, path, flags, note_outcome, NULL, error) : NULL;
    ftl_config_free(config);
    return drive;
}

ftl_drive *rig_open(const char *settings, const char *path, unsigned flags, ftl_error *error)
{
    return rig_open_config(rig_config(settings, error), path, flags, error);
}

uint64_t rig_now(const ftl_drive *drive)
{
    return engine_now(&drive->engine);
}

static ftl_request for_units(const ftl_drive *drive, ftl_op op, uint64_t unit, uint64_t units)
{
    uint64_t unit_bytes = drive->settings->unit_bytes;
    return (ftl_request){
        .op = op, .offset_bytes = unit * unit_bytes, .size_bytes = units * unit_bytes};
}

void rig_submit(ftl_drive *drive, ftl_op op, uint64_t unit, uint64_t units, uint64_t at_ns,
                struct outcome *outcome)
{
    ftl_request request = for_units(drive, op, unit, units);
    request.context = outcome;
    if (outcome)
        outcome->is_done = false;
    ENSURE(ftl_submit(drive, &request, at_ns) == FTL_OK);
}

struct outcome rig_request(ftl_drive *drive, ftl_request request)
{
    struct outcome outcome = {0};
    request.context = &outcome;
    ENSURE(ftl_submit(drive, &request, rig_now(drive)) == FTL_OK);
    while (!outcome.is_done)
        ftl_run_until(drive, ftl_next_event(drive));
    return outcome;
}

struct outcome rig_do(ftl_drive *drive, ftl_op op, uint64_t unit, uint64_t units)
{
    return rig_request(drive, for_units(drive, op, unit, units));
}

static uint8_t move_unit(ftl_drive *drive, ftl_op op, uint64_t unit, uint8_t byte)
{
    ftl_request request = for_units(drive, op, unit, 1);
    uint8_t *data = request.data = memset(malloc(request.size_bytes), byte, request.size_bytes);
    rig_request(drive, request);
    byte = data[request.size_bytes - 1];
    free(data);
    return byte;
}

void rig_write_byte(ftl_drive *drive, uint64_t unit, uint8_t byte)
{
    move_unit(drive, FTL_WRITE, unit, byte);
}

uint8_t rig_byte_at(ftl_drive *drive, uint64_t unit)
{
    return move_unit(drive, FTL_READ, unit, UINT8_MAX);
}

void rig_random(ftl_drive *drive, ftl_op op, uint64_t count, uint64_t depth, uint64_t *random)
{
    while (count > 0 || drive->host.outstanding > 0) {
        for (; count > 0 && drive->host.outstanding < depth; count--)
            rig_submit(drive, op, random_below(random, drive->settings->host_units), 1,
                       rig_now(drive), NULL);
        ftl_run_until(drive, ftl_next_event(drive));
    }
}

void rig_power_cycle(ftl_drive *drive)
{
    ftl_error error;
    ENSURE(ftl_cut_power(drive, &error));
    ftl_power_on(drive);
}

void rig_recover(ftl_drive *drive)
{
    rig_power_cycle(drive);
    ftl_run_until(drive, rig_now(drive) + drive->recovery.log.end_ns);
}

void rig_drain(ftl_drive *drive)
{
    ftl_run_until(drive, FTL_NEVER);
}

void rig_precondition(ftl_drive *drive, const char *mode)
{
    ftl_error error;
    if (!ftl_precondition(drive, mode, NULL, NULL, &error))
        fatal_bug("%s", error.message);
    drive_finish_ageing(drive);
}

physical_address rig_locate(ftl_drive *drive, uint64_t unit)
{
    struct task never = {0};
    struct access access = {.retry = &never};
    physical_address found;
    rig_drain(drive);
    ENSURE(drive->scheme->type->lookup(drive->scheme, (logical_address){(uint32_t)unit}, &access,
                                       &found));
    return found;
}

uint32_t rig_plane_of(ftl_drive *drive, uint64_t unit)
{
    return flash_block_of(&drive->flash, rig_locate(drive, unit)) % drive->flash.array.plane_count;
}

void check_causes(struct outcome outcome, const uint64_t *expected_us, const char *file,
                  unsigned line)
{
    static const char *const names[CAUSES] = {"cell",   "bus",        "host_io", "gc",     "map",
                                              "buffer", "controller", "link",    "reclaim"};
    double total_ns = 0;
    for (int cause = 0; cause < CAUSES; cause++) {
        double ns = (double)(expected_us[cause] * US);
        check_between((double)outcome.causes_ns[cause], ns, ns, names[cause], file, line);
        total_ns += ns;
    }
    check_between(outcome.is_done ? (double)outcome.latency_ns : -1, total_ns, total_ns, "latency",
                  file, line);
}

struct search {
    const char *name;
    double value;
    bool is_found;
};

static void match(void *context, const ftl_counter *counter)
{
    struct search *search = context;
    if (strcmp(counter->name, search->name) == 0)
        *search = (struct search){
            search->name, counter->is_real ? counter->real : (double)counter->integer, true};
}

double figure(ftl_drive *drive, const char *name)
{
    struct search search = {.name = name};
    ftl_visit_counters(drive, match, &search);
    if (!search.is_found)
        fatal_bug("no figure is named %s", name);
    return search.value;
}
