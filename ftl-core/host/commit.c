/* SPDX-License-Identifier: MIT */
#include "host/commit.h"

#include "space/space.h"
#include "support/memory.h"

#include <stdlib.h>

CONDITION(is_volatile, struct commit_keys, buffer_is_volatile(settings),
          "with buffer.size above 0 and buffer.protected=off");
CONDITION(has_a_log, struct commit_keys,
          buffer_is_volatile(settings) && settings_use(settings, &space_module),
          "to page-level schemes, with buffer.size above 0 and buffer.protected=off");
CONDITION(has_word_lines, struct commit_keys,
          has_a_log_holds(keys, settings) && settings->nand.bits_per_cell > 1,
          "to page-level schemes, with nand.bits_per_cell above 1, buffer.size above 0 and "
          "buffer.protected=off");

static const struct option keys[] = {
    {KEY("flush.time", struct commit_keys, time_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .condition = &is_volatile,
     .help = "The firmware's own time for the commit that ends a flush or a FUA write."},
    {KEY("flush.fua_time", struct commit_keys, fua_ns, TIME, "0"), RANGE(0, LONGEST_NS),
     .condition = &is_volatile, .help = "Added to a commit that a FUA write waits for."},
    {KEY("flush.journal_pages", struct commit_keys, journal_pages, COUNT, "0"), RANGE(0, 64),
     .condition = &has_a_log,
     .help = "Pages of the map's journal that a commit programs, one after the other."},
    {KEY("flush.word_lines", struct commit_keys, completes_word_lines, SWITCH, "off"),
     .condition = &has_word_lines,
     .help = "A commit pads each word line that the host's pages have begun, so that no later "
             "program can harm them."},
    {0},
};

static void report(struct figures *out, const void *own, const struct settings *settings)
{
    const struct commit_counters *counters = own;
    uint64_t shot_pages = settings->nand.one_shot_pages;
    put_count(out, "flush.commits", counters->commits);
    put_count(out, "flush.journal_programs", counters->journal_pages * shot_pages);
    put_count(out, "flush.padding_programs", counters->padding_pages * shot_pages);
    put_count(out, "flush.fua_writes", counters->fua_writes);
}

const struct module commit_module = {
    .keys = keys,
    .keys_size = sizeof(struct commit_keys),
    .counters_size = sizeof(struct commit_counters),
    .report = report,
};

static void start_if_awaited(struct commit *commit)
{
    if (commit->step != COMMIT_NONE || !commit->await_next.first)
        return;
    commit->step = COMMIT_DUE;
    task_schedule(commit->buffer->engine, &commit->task);
}

OFF_THE_HOT_PATH bool commit_await(struct commit *commit, struct task *task, bool is_fua)
{
    if (!is_fua && commit->covered_pages == commit->buffer->safe_pages &&
        commit->step != COMMIT_DUE) {
        if (commit->step != COMMIT_NONE)
            task_park(&commit->await_this, task);
        return commit->step != COMMIT_NONE;
    }
    commit->next_has_fua |= is_fua;
    task_park(&commit->await_next, task);
    start_if_awaited(commit);
    return true;
}

static void begin(struct commit *commit)
{
    struct engine *engine = commit->buffer->engine;
    uint64_t time_ns = commit->keys.time_ns + (commit->next_has_fua ? commit->keys.fua_ns : 0);
    commit->step = COMMIT_JOURNAL;
    commit->counters->commits++;
    commit->covered_pages = commit->buffer->safe_pages;
    commit->await_this = commit->await_next;
    commit->await_next = (struct task_queue){0};
    commit->next_has_fua = false;
    commit->journal_pages_left = commit->keys.journal_pages;
    commit->task.owner = commit->await_this.first->owner;
    ledger_open(&commit->ledger, engine_now(engine));
    task_wait(&commit->task, op_serve(engine, &commit->firmware, time_ns, FTL_CAUSE_MAP, 0, NULL));
}

static void write_journal_page(struct commit *commit)
{
    commit->journal_pages_left--;
    commit->counters->journal_pages++;
    commit->journal_lane = ring_next(commit->journal_lane, commit->buffer->scheme->lanes);
    commit->task.waits++;
    host_page_open(commit->journal_page, &commit->writer, commit->journal_lane, 0);
    host_page_seal(commit->journal_page, commit->task.owner, NULL);
}

static void on_journal_page_safe(struct host_page *page)
{
    struct commit *commit = CONTAINER_OF(page->writer, struct commit, writer);
    task_release(commit->buffer->engine, &commit->task, &page->ledger, true);
}

static bool is_never_alone(const struct host_page *page)
{
    (void)page;
    return false;
}

static void run(struct task *task)
{
    struct commit *commit = CONTAINER_OF(task, struct commit, task);
    struct scheme *scheme = commit->buffer->scheme;
    if (commit->step == COMMIT_DUE)
        begin(commit);
    if (task->waits == 0 && commit->journal_pages_left > 0)
        write_journal_page(commit);
    if (task->waits == 0 && commit->step == COMMIT_JOURNAL) {
        commit->step = COMMIT_ENDING;
        if (commit->keys.completes_word_lines)
            commit->counters->padding_pages += scheme->type->complete_word_lines(scheme, task);
    }
    if (task->waits > 0)
        return;
    for (struct task *waiter; (waiter = task_queue_take(&commit->await_this));)
        task_release(commit->buffer->engine, waiter, &commit->ledger, true);
    commit->step = COMMIT_NONE;
    start_if_awaited(commit);
}

void commit_init(struct commit *commit, struct buffer *buffer)
{
    struct scheme *scheme = buffer->scheme;
    const struct settings *settings = scheme->context.settings;
    struct commit_keys own = *(const struct commit_keys *)keys_of(settings, &commit_module);
    if (!has_a_log.holds(&own, settings))
        own.journal_pages = 0;
    if (!has_word_lines.holds(&own, settings))
        own.completes_word_lines = false;
    *commit = (struct commit){
        .is_on = buffer_is_volatile(settings) &&
                 (own.time_ns || own.fua_ns || own.journal_pages || own.completes_word_lines),
        .keys = own,
        .counters = counters_of(scheme->context.counter_store, &commit_module),
        .buffer = buffer,
        .task = {.run = run, .ledger = &commit->ledger},
        .writer = {scheme, buffer->engine, settings->units_per_page, is_never_alone,
                   on_journal_page_safe, NULL},
        .journal_page = allocate(1, host_page_bytes(scheme)),
    };
}

void commit_destroy(struct commit *commit)
{
    free(commit->journal_page);
}
