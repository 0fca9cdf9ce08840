/* SPDX-License-Identifier: MIT */
/* When each fault strikes. mishaps.c has what that does to a request. */
#include "host/mishaps.h"

#include <stdlib.h>
#include <string.h>

#define FOR_EACH_ARMED(fault, faults)                                                              \
    for (struct fault * (fault), *after = CONTAINER_OF((faults)->armed.next, struct fault, link);  \
         &((fault) = after)->link != &(faults)->armed &&                                           \
         (after = CONTAINER_OF((fault)->link.next, struct fault, link), true);)

void faults_init(struct faults *faults, struct host *host, const struct namespaces *namespaces)
{
    *faults = (struct faults){.host = host, .namespaces = namespaces, .named_lba_done = AUTO};
    list_init(&faults->armed);
    list_init(&faults->mishaps);
}

void faults_destroy(struct faults *faults)
{
    for (uint32_t index = 0; index < faults->count; index++) {
        free(faults->all[index]->spec.ranges);
        free(faults->all[index]->text);
        free(faults->all[index]);
    }
    free(faults->all);
    damage_destroy(&faults->damage);
}

void faults_arm(struct faults *faults, const struct fault_spec *spec, const char *text,
                uint64_t seed)
{
    struct fault *fault = allocate(1, sizeof *fault);
    faults->all = reallocate(faults->all, faults->count + 1, sizeof(struct fault *));
    faults->all[faults->count++] = fault;
    uint64_t state = random_next(&seed) + faults->count;
    *fault = (struct fault){.spec = *spec,
                            .text = memcpy(allocate(strlen(text) + 1, 1), text, strlen(text)),
                            .number = faults->count,
                            .armed_ns = engine_now(faults->host->engine),
                            .random = random_next(&state),
                            .end_ns = FTL_NEVER};
    list_append(&faults->armed, &fault->link);
    faults_catch_up(faults);
}

void faults_disarm(struct faults *faults)
{
    faults_catch_up(faults);
    list_init(&faults->armed);
}

static uint64_t due_ns(const struct fault *fault)
{
    return fault->armed_ns + fault->spec.at_ns;
}

static void begin(struct fault *fault, uint64_t time_ns)
{
    fault->has_begun = true;
    if (fault->spec.for_ns != UINT64_MAX)
        fault->end_ns = time_ns + fault->spec.for_ns;
}

void faults_catch_up(struct faults *faults)
{
    uint64_t now_ns = engine_now(faults->host->engine);
    FOR_EACH_ARMED (fault, faults) {
        if (!fault->has_begun && !fault->spec.nth && now_ns >= due_ns(fault)) {
            begin(fault, due_ns(fault));
            if (fault->spec.acts_alone) {
                fault->chosen++;
                mishap_befall_drive(faults, fault, due_ns(fault));
            }
        }
        if (now_ns >= fault->end_ns || fault->chosen == fault->spec.count)
            list_remove(&fault->link);
    }
}

/* Whether the host can tell without a request, by SMART. */
static bool is_whole_drive_read_only(const struct fault *fault)
{
    return fault->spec.kind == FAULT_READ_ONLY && !fault->spec.range_count && !fault->spec.nsid;
}

uint64_t faults_next_change_ns(const struct faults *faults)
{
    uint64_t next_ns = FTL_NEVER;
    FOR_EACH_ARMED (fault, faults) {
        if (fault->has_begun && is_whole_drive_read_only(fault))
            next_ns = min_u64(next_ns, fault->end_ns);
        else if (fault->spec.acts_alone || (is_whole_drive_read_only(fault) && !fault->spec.nth))
            next_ns = min_u64(next_ns, due_ns(fault));
    }
    return next_ns;
}

bool faults_refuse_writes(struct faults *faults)
{
    faults_catch_up(faults);
    FOR_EACH_ARMED (fault, faults) {
        if (fault->has_begun && is_whole_drive_read_only(fault))
            return true;
    }
    return false;
}

/* Write Zeroes counts as a write, and a zone's reset as a trim. */
static unsigned op_bit(ftl_op op)
{
    if (op == FTL_WRITE_ZEROES || op == FTL_RESET_ZONE)
        return 1U << (op == FTL_WRITE_ZEROES ? FTL_WRITE : FTL_TRIM);
    return op <= FTL_FLUSH ? 1U << op : 0;
}

static bool could_strike(const struct fault_spec *spec, const ftl_request *given)
{
    if (!(spec->ops & op_bit(given->op)) ||
        (spec->kind == FAULT_LYING_FLUSH && given->op != FTL_FLUSH && !(given->flags & FTL_FUA)))
        return false;
    for (size_t index = 0; index < spec->range_count; index++) {
        if (given->offset_bytes < spec->ranges[index].end_bytes &&
            given->offset_bytes + given->size_bytes > spec->ranges[index].start_bytes)
            return true;
    }
    return spec->range_count == 0;
}

static bool is_in_its_namespace(const struct faults *faults, const struct fault *fault,
                                const ftl_request *given)
{
    return !fault->spec.nsid ||
           (given->op != FTL_FLUSH &&
            fault->spec.nsid ==
                namespaces_owner(faults->namespaces, given->offset_bytes, &(uint64_t){0}));
}

static bool picks(struct fault *fault, const ftl_request *given, uint64_t now_ns)
{
    const struct fault_spec *spec = &fault->spec;
    if (spec->acts_alone || now_ns < due_ns(fault) || !could_strike(spec, given))
        return false;
    if (++fault->seen == spec->nth)
        begin(fault, now_ns);
    return fault->has_begun && random_below(&fault->random, WHOLE) < spec->rate;
}

static bool is_named_sector_due(const struct faults *faults)
{
    uint64_t lba = faults->host->keys.unreadable_lba;
    return lba != AUTO && lba != faults->named_lba_done;
}

/* The sector of fault.unreadable_lba loses the first data that it is found to hold. */
static void spoil_named_sector(struct faults *faults)
{
    const struct host *host = faults->host;
    uint64_t start_bytes = host->keys.unreadable_lba * host->settings->lba_bytes;
    if (!host_holds_data(host, start_bytes))
        return;
    faults->named_lba_done = host->keys.unreadable_lba;
    damage_add(&faults->damage,
               (struct damaged){.start_bytes = start_bytes,
                                .end_bytes = start_bytes + host->settings->lba_bytes,
                                .is_unreadable = true});
}

static void enter(struct request *request)
{
    struct host *host = request->host;
    struct faults *faults = host->faults;
    if (request->index < faults->first_index) {
        faults->enter_unharmed(request);
        return;
    }
    if (is_named_sector_due(faults))
        spoil_named_sector(faults);
    faults_catch_up(faults);
    ftl_request placed = request->given;
    if (placed.flags & FTL_APPEND)
        placed.offset_bytes = host->commands.write_pointer(host, placed.offset_bytes);
    struct mishap *mishap = mishap_begin(faults, request, &placed);
    FOR_EACH_ARMED (fault, faults) {
        if (is_in_its_namespace(faults, fault, &placed) &&
            picks(fault, &placed, engine_now(host->engine)))
            fault->chosen += mishap_add(mishap, fault);
    }
    mishap_enter(mishap);
}

void faults_meet_host(struct faults *faults, uint64_t next_index)
{
    struct host *host = faults->host;
    if (host->faults || !(faults->count || faults->damage.present.count ||
                          faults->is_damage_asked_for || is_named_sector_due(faults)))
        return;
    host->faults = faults;
    faults->first_index = next_index;
    faults->enter_unharmed = host->commands.enter;
    host->commands.enter = enter;
}

static bool is_in_buffer(const struct host *host, const struct damaged *range)
{
    uint64_t unit_bytes = host->settings->unit_bytes;
    for (logical_address logical = {(uint32_t)(range->start_bytes / unit_bytes)};
         logical.unit * unit_bytes < range->end_bytes; logical.unit++) {
        if (pending_find(&host->pending, logical) ||
            (trim_log_is_trimmed(&host->trim_log, logical) && !trim_log_is_safe(&host->trim_log)))
            return true;
    }
    return false;
}

void faults_cut_power(struct faults *faults)
{
    struct damaged_list *mended = &faults->damage.mended;
    for (size_t index = 0; index < mended->count; index++) {
        if (!mended->all[index].is_answered || is_in_buffer(faults->host, &mended->all[index]))
            damage_add(&faults->damage, mended->all[index]);
    }
    mended->count = 0;
}
