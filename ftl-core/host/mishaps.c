/* SPDX-License-Identifier: MIT */
#include "host/mishaps.h"

#include <stdlib.h>
#include <string.h>

struct mishap {
    struct list link;
    struct faults *faults;
    struct request *request;
    ftl_request placed;              /* as the host sent it, but with an append's place */
    uint64_t number, entered_ns;     /* in the order of entry */
    struct fault *outcome, *slowing; /* each may be NULL */
    uint64_t delay_ns, factor;
    struct timer timer;
    struct damaged_list met; /* by a read */
    bool is_turned_away;     /* it does none of its work */
    bool has_mended, is_settled;
};

static void count_strike(struct faults *faults, struct fault *fault, uint64_t time_ns,
                         const ftl_request *struck)
{
    if (fault->strikes < STRIKES_KEPT)
        fault->first_strikes[fault->strikes] =
            struck ? (struct strike){time_ns, true, struck->op, struck->offset_bytes,
                                     struck->size_bytes}
                   : (struct strike){.time_ns = time_ns};
    fault->last_strike_ns = time_ns;
    fault->strikes++;
    faults->strikes++;
}

static bool does_damage(const struct fault *fault)
{
    return fault && (fault->spec.kind == FAULT_UNREADABLE || fault->spec.kind == FAULT_CORRUPT);
}

/* To the fault's own ranges, or if it has none, to the request's. */
static void do_damage(struct faults *faults, const struct fault *fault, const ftl_request *struck)
{
    const struct fault_spec *spec = &fault->spec;
    struct damaged range = {.is_unreadable = spec->kind == FAULT_UNREADABLE,
                            .fault = fault->number};
    for (size_t index = 0; index < spec->range_count; index++) {
        range.start_bytes = spec->ranges[index].start_bytes;
        range.end_bytes = spec->ranges[index].end_bytes;
        if (struck) {
            range.start_bytes = max_u64(range.start_bytes, struck->offset_bytes);
            range.end_bytes = min_u64(range.end_bytes, struck->offset_bytes + struck->size_bytes);
        }
        if (range.start_bytes < range.end_bytes)
            damage_add(&faults->damage, range);
    }
    if (struck && spec->range_count == 0) {
        range.start_bytes = struck->offset_bytes;
        range.end_bytes = struck->offset_bytes + struck->size_bytes;
        damage_add(&faults->damage, range);
    }
}

static void fail_drive(struct faults *faults, const struct fault *fault)
{
    if (faults->failure != FTL_UNPLUGGED)
        faults->failure = fault->spec.kind == FAULT_FATAL ? FTL_FATAL : FTL_UNPLUGGED;
}

void mishap_befall_drive(struct faults *faults, struct fault *fault, uint64_t time_ns)
{
    if (does_damage(fault)) {
        do_damage(faults, fault, NULL); /* which strikes when a read meets it */
        return;
    }
    if (fault->spec.kind == FAULT_FAILED_DIE)
        flash_fail_die(faults->host->flash, fault->spec.die);
    else
        fail_drive(faults, fault);
    count_strike(faults, fault, time_ns, NULL);
}

struct mishap *mishap_begin(struct faults *faults, struct request *request,
                            const ftl_request *placed)
{
    struct mishap *mishap = request->mishap = allocate(1, sizeof *mishap);
    *mishap = (struct mishap){.faults = faults,
                              .request = request,
                              .placed = *placed,
                              .number = faults->entries++,
                              .entered_ns = engine_now(request->host->engine),
                              .factor = FAULT_FACTOR_ONE};
    list_append(&faults->mishaps, &mishap->link);
    return mishap;
}

static void end(struct mishap *mishap)
{
    list_remove(&mishap->link);
    free(mishap->met.all);
    free(mishap);
}

void faults_leave_host(struct faults *faults)
{
    for (struct list *link = faults->mishaps.next, *next; link != &faults->mishaps; link = next) {
        next = link->next;
        end(CONTAINER_OF(link, struct mishap, link));
    }
}

bool mishap_add(struct mishap *mishap, struct fault *fault)
{
    if (fault->spec.kind == FAULT_SLOW) {
        mishap->slowing = fault;
        mishap->delay_ns += fault->spec.delay_ns;
        mishap->factor = max_u64(mishap->factor, fault->spec.factor);
    } else if (mishap->outcome) {
        return false;
    } else {
        mishap->outcome = fault;
    }
    if (!does_damage(fault) || mishap->placed.op != FTL_READ)
        count_strike(mishap->faults, fault, mishap->entered_ns, &mishap->placed);
    return true;
}

static void turn_away(struct mishap *mishap, ftl_status status)
{
    mishap->is_turned_away = true;
    mishap->request->status = status;
    mishap->request->failed_offset_bytes = status == FTL_OK ? 0 : mishap->placed.offset_bytes;
}

/* By default it lands just behind its own place, or at the drive's end, just before. */
static void misdirect(struct request *request, uint64_t to_bytes)
{
    ftl_request *given = &request->given;
    uint64_t last_bytes = request->host->settings->capacity_bytes - given->size_bytes;
    if (to_bytes == AUTO && given->offset_bytes + given->size_bytes <= last_bytes)
        to_bytes = given->offset_bytes + given->size_bytes;
    else if (to_bytes == AUTO)
        to_bytes = given->offset_bytes - min_u64(given->size_bytes, given->offset_bytes);
    request->cursor_bytes = given->offset_bytes = min_u64(to_bytes, last_bytes);
}

static void take_effect(struct mishap *mishap, const struct fault *fault)
{
    struct request *request = mishap->request;
    switch (fault->spec.kind) {
    case FAULT_ERROR:
        turn_away(mishap, fault->spec.may_retry ? FTL_FAILED_FOR_NOW : FTL_FAILED);
        break;
    case FAULT_READ_ONLY:
        turn_away(mishap, FTL_READ_ONLY);
        break;
    case FAULT_FATAL:
    case FAULT_UNPLUG:
        fail_drive(mishap->faults, fault);
        turn_away(mishap, FTL_UNANSWERED);
        break;
    case FAULT_HANG:
        turn_away(mishap, FTL_UNANSWERED);
        break;
    case FAULT_LOST: /* a zone's write pointer moves on all the same, over zeroes */
        if (request->host->commands.write_pointer)
            request->given.data = NULL;
        else
            turn_away(mishap, FTL_OK);
        break;
    case FAULT_MISDIRECTED:
        misdirect(request, fault->spec.to_bytes);
        break;
    case FAULT_LYING_FLUSH:
        request->given.flags &= ~(uint32_t)FTL_FUA;
        if (request->given.op == FTL_FLUSH)
            turn_away(mishap, FTL_OK);
        break;
    default:
        if (request->given.op == FTL_READ)
            do_damage(mishap->faults, fault, fault->spec.range_count ? NULL : &mishap->placed);
    }
}

static void complete(struct task *task)
{
    host_complete(CONTAINER_OF(task, struct request, task));
}

/* A write's data still crosses the link. */
static void answer_without_work(struct request *request)
{
    const ftl_request *given = &request->given;
    request->task.run = complete;
    request->task.waits = 0;
    if (given->op != FTL_WRITE ||
        !task_wait(&request->task,
                   host_transfer(request, FROM_HOST, (uint32_t)given->size_bytes, NULL)))
        task_schedule(request->host->engine, &request->task);
}

static void meet_damage(struct mishap *mishap)
{
    struct faults *faults = mishap->faults;
    const ftl_request *read = &mishap->placed;
    mishap->met =
        damage_within(&faults->damage, read->offset_bytes, read->offset_bytes + read->size_bytes);
    for (size_t index = 0; index < mishap->met.count; index++) {
        uint32_t number = mishap->met.all[index].fault;
        bool is_counted = number == 0;
        for (size_t earlier = 0; earlier < index && !is_counted; earlier++)
            is_counted = mishap->met.all[earlier].fault == number;
        if (!is_counted)
            count_strike(faults, faults->all[number - 1], mishap->entered_ns, read);
    }
}

static bool replaces_data(ftl_op op)
{
    return op != FTL_READ && op != FTL_FLUSH && op <= FTL_RESET_ZONE;
}

void mishap_enter(struct mishap *mishap)
{
    struct faults *faults = mishap->faults;
    struct request *request = mishap->request;
    const ftl_request *given = &request->given;
    if (mishap->outcome)
        take_effect(mishap, mishap->outcome);
    if (mishap->is_turned_away) {
        answer_without_work(request);
        return;
    }
    if (given->op == FTL_READ)
        meet_damage(mishap);
    faults->enter_unharmed(request);
    if (request->status != FTL_OK || !replaces_data(given->op))
        return;
    mishap->has_mended = damage_mend(&faults->damage, given->offset_bytes,
                                     given->offset_bytes + given->size_bytes, mishap->number);
    if (does_damage(mishap->outcome))
        do_damage(faults, mishap->outcome, given);
    if (given->flags & FTL_UNCORRECTABLE)
        damage_add(&faults->damage,
                   (struct damaged){given->offset_bytes, given->offset_bytes + given->size_bytes,
                                    .is_unreadable = true});
}

/* Like any failed read, it gives no data from the first unreadable sector on. */
static void spoil_read(struct request *request, const struct damaged_list *met)
{
    const ftl_request *read = &request->given;
    uint64_t end_bytes = read->offset_bytes + read->size_bytes;
    for (const struct damaged *range = met->all; range < met->all + met->count; range++) {
        if (request->status != FTL_OK && range->start_bytes >= request->failed_offset_bytes)
            return;
        if (range->is_unreadable) {
            request->status = FTL_UNREADABLE;
            request->failed_offset_bytes = range->start_bytes;
            if (read->data)
                memset((uint8_t *)read->data + (range->start_bytes - read->offset_bytes), 0,
                       end_bytes - range->start_bytes);
        } else if (read->data) {
            damage_flip_bits(range, read->data, read->offset_bytes);
        }
    }
}

/* The request's work is done. The figures and the owner see it as it was sent. */
static void settle(struct mishap *mishap)
{
    struct request *request = mishap->request;
    struct damage *damage = &mishap->faults->damage;
    if (mishap->met.count)
        spoil_read(request, &mishap->met);
    if (mishap->has_mended)
        damage_confirm(damage, mishap->number, mishap->number,
                       request_must_be_safe(request) || request->given.op == FTL_RESET_ZONE ||
                           buffer_is_protected(&request->host->buffer));
    if (request->given.op == FTL_FLUSH && !mishap->is_turned_away)
        damage_confirm(damage, 0, mishap->number, true);
    if (mishap->outcome)
        request->given = mishap->placed;
    mishap->is_settled = true;
}

static void end_delay(struct timer *timer)
{
    struct request *request = CONTAINER_OF(timer, struct mishap, timer)->request;
    ledger_charge(&request->ledger, FTL_CAUSE_CONTROLLER, engine_now(request->host->engine));
    host_complete(request);
}

OFF_THE_HOT_PATH bool mishap_holds_back(struct request *request)
{
    struct host *host = request->host;
    struct faults *faults = host->faults;
    faults->blame = (struct blame){0};
    if (request->index < faults->first_index)
        return false;
    struct mishap *mishap = request->mishap;
    if (!mishap->is_settled) {
        settle(mishap);
        uint128 took_ns = engine_now(host->engine) - mishap->entered_ns + host->keys.command_ns;
        mishap->delay_ns +=
            (uint64_t)(took_ns * (mishap->factor - FAULT_FACTOR_ONE) / FAULT_FACTOR_ONE);
        if (mishap->delay_ns) {
            mishap->timer.fire = end_delay;
            timer_arm(&host->engine->events, &mishap->timer, mishap->delay_ns);
            return true;
        }
    }
    if (mishap->slowing || mishap->outcome)
        faults->blame = (struct blame){(mishap->slowing ? mishap->slowing : mishap->outcome)->text,
                                       .added_ns = mishap->delay_ns};
    end(mishap);
    return false;
}
