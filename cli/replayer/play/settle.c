/* SPDX-License-Identifier: MIT */
#include "settle.h"

#include <inttypes.h>
#include <math.h>

enum { STEADY_ROUNDS = 5 };

static const double TOLERANCE = 0.01;
static const double MOST_LAG = 0.05; /* of the time so far */

typedef struct totals {
    double requests, latency_ns, programs;
    double erases; /* measure GC in any scheme, be it by copies or by merges */
} totals;

static bool is_host_figure(const char *name, const char *ending)
{
    const char *after_kind = strncmp(name, "host.", 5) ? NULL : strchr(name + 5, '.');

    return after_kind && !strcmp(after_kind + 1, ending);
}

static void add_counter(void *context, const ftl_counter *counter)
{
    totals *sum = context;
    double value = counter->is_real ? counter->real : (double)counter->integer;

    if (is_host_figure(counter->name, "requests"))
        sum->requests += value;
    else if (is_host_figure(counter->name, "latency_ns.total"))
        sum->latency_ns += value;
    else if (!strcmp(counter->name, "flash.programs"))
        sum->programs = value;
    else if (!strcmp(counter->name, "flash.erases"))
        sum->erases = value;
}

static totals play_round(player *through, layout *trace_on_drive, uint64_t most_rounds)
{
    trace_figures *figures = &trace_on_drive->from->figures;
    totals sum = {0};

    if (most_rounds && figures->rounds == most_rounds)
        fail("the figures had not settled after %" PRIu64 " rounds. Raise or drop --loop, or start "
             "nearer to the steady state with --precondition steady",
             most_rounds);
    layout_start_round(trace_on_drive, figures->rounds++);
    player_play(through, &trace_on_drive->source);
    ftl_visit_counters(through->drive, add_counter, &sum);
    return sum;
}

static bool is_steady(const double averages[STEADY_ROUNDS])
{
    double least = INFINITY, most = 0;

    for (size_t i = 0; i < STEADY_ROUNDS; i++) {
        least = fmin(least, averages[i]);
        most = fmax(most, averages[i]);
    }
    return most == least || most - least < TOLERANCE * least;
}

void play_until_settled(player *through, layout *trace_on_drive, uint64_t most_rounds)
{
    trace_figures *figures = &trace_on_drive->from->figures;
    double latencies_ns[STEADY_ROUNDS] = {0}, gc_rates[STEADY_ROUNDS] = {0};
    totals sum = {0};

    /* A trace that programs nothing will never start GC, and settles on response time alone. */
    for (unsigned idle_rounds = 0; !sum.erases && idle_rounds < STEADY_ROUNDS;) {
        double programs_before = sum.programs;
        sum = play_round(through, trace_on_drive, most_rounds);
        /* A short trace may go round several times before its first write is served. */
        bool all_served = sum.requests >= (double)figures->requests * STEADY_ROUNDS ||
                          through->submitted > through->most_outstanding * STEADY_ROUNDS;
        idle_rounds = sum.programs == programs_before && all_served ? idle_rounds + 1 : 0;
    }
    bool collects = sum.erases > 0;
    ftl_reset_counters(through->drive);

    do {
        sum = play_round(through, trace_on_drive, most_rounds);
        size_t slot = figures->measured_rounds++ % STEADY_ROUNDS;
        latencies_ns[slot] = sum.requests ? sum.latency_ns / sum.requests : 0;
        gc_rates[slot] = sum.erases / (double)figures->measured_rounds;
    } while (figures->measured_rounds < STEADY_ROUNDS || !sum.requests ||
             (collects && !sum.erases && sum.programs) || !is_steady(latencies_ns) ||
             !is_steady(gc_rates));

    /* An average over ever more rounds moves ever more slowly, even while the queue grows. */
    if ((double)through->lag_ns > MOST_LAG * (double)through->now_ns)
        fail("the drive cannot keep up with this trace, so its latency grows without settling. "
             "Slow the trace with --time-scale, or use --queue-depth");
}
