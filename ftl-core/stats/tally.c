/* SPDX-License-Identifier: MIT */
#include "stats/tally.h"

#include "support/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *counted_op_name(ftl_op op)
{
    static const char *const names[COUNTED_OPS] = {
        "read", "write", "trim", "flush", "write_zeroes", "format", "zone_reset", "zone_finish"};
    return names[op];
}

const char *cause_name(ftl_cause cause)
{
    static const char *const names[CAUSES] = {"cell",   "bus",        "host_io", "gc",     "map",
                                              "buffer", "controller", "link",    "reclaim"};
    return names[cause];
}

OFF_THE_HOT_PATH void op_counters_carry(struct op_counters *self)
{
    for (int cause = 0; cause < CAUSES; cause++) {
        self->earlier_ns[cause] += self->recent_ns[cause];
        self->recent_ns[cause] = 0;
    }
    self->recent_total_ns = 0;
}

void op_counters_put(struct figures *out, const char *prefix, const struct op_counters *self,
                     ftl_op op, uint64_t window_ns)
{
    static const struct {
        const char *name;
        uint64_t per_million;
    } percentiles[] = {{"p50", 500000}, {"p99", 990000}, {"p999", 999000}, {"p9999", 999900}};

    const struct histogram *latency = &self->latency_ns;
    if (!op_is_counted(op))
        return;
    figures_enter(out, "%s%s.", prefix, counted_op_name(op));
    put_count(out, "requests", latency->count);
    put_count(out, "bytes", self->bytes);
    put_ratio(out, "iops", (uint128)latency->count * NS_PER_SECOND, window_ns);
    put_count(out, "errors", self->errors);

    figures_enter(out, "%s%s.latency_ns.", prefix, counted_op_name(op));
    put_count(out, "min", latency->min);
    put_ratio(out, "mean", latency->total, latency->count);
    for (size_t index = 0; index < COUNT_OF(percentiles); index++)
        put_count(out, percentiles[index].name,
                  histogram_percentile(latency, percentiles[index].per_million));
    put_count(out, "max", latency->max);
    put_count(out, "total", latency->total);

    figures_enter(out, "%s%s.causes_ns.", prefix, counted_op_name(op));
    for (int cause = 0; cause < CAUSES; cause++)
        put_count(out, cause_name(cause), self->earlier_ns[cause] + self->recent_ns[cause]);
}

struct op_counters *tally_of(struct tally *self, ftl_op op)
{
    if (!self->ops[op])
        self->ops[op] = allocate(1, sizeof *self->ops[op]);
    return self->ops[op];
}

void tally_add(struct tally *self, const ftl_request *request, const ftl_completion *completion,
               uint64_t earliest_ns)
{
    if (!self->has_window || completion->arrival_ns < self->start_ns) {
        uint64_t start_ns = max_u64(completion->arrival_ns, earliest_ns);
        self->start_ns = self->has_window ? min_u64(self->start_ns, start_ns) : start_ns;
        self->has_window = true;
    }
    self->end_ns = completion->completion_ns;
    op_counters_add(tally_of(self, request->op), request, completion);
}

struct tally tally_copy(const struct tally *self)
{
    struct tally copy = {.has_window = self->has_window, self->start_ns, self->end_ns};
    for (ftl_op op = 0; op < COUNTED_OPS; op++) {
        if (self->ops[op])
            *tally_of(&copy, op) = *self->ops[op];
    }
    return copy;
}

void tally_clear(struct tally *self)
{
    for (ftl_op op = 0; op < COUNTED_OPS; op++)
        free(self->ops[op]);
    *self = (struct tally){0};
}

void tally_delay(struct tally *self, uint64_t gap_ns)
{
    self->start_ns += gap_ns;
    self->end_ns += gap_ns;
}

void tally_put(struct figures *out, const char *prefix, const struct tally *self)
{
    struct op_counters *none = allocate(1, sizeof *none);
    uint64_t window_ns = self->end_ns - self->start_ns;
    put_count(out, "virtual_ns", window_ns);
    for (ftl_op op = 0; op < COUNTED_OPS; op++)
        op_counters_put(out, prefix, self->ops[op] ? self->ops[op] : none, op, window_ns);
    out->prefix[0] = '\0';
    free(none);
}

json_t *figures_into_json(struct figures figures, json_t *root)
{
    for (const struct figure *figure = figures.all; figure < figures.all + figures.count;
         figure++) {
        json_t *parent = root;
        const char *name = figure->name;
        for (const char *dot; (dot = strchr(name, '.')); name = dot + 1) {
            char part[sizeof(figure->name)];
            snprintf(part, sizeof(part), "%.*s", (int)(dot - name), name);
            if (!json_object_get(parent, part))
                json_object_set_new(parent, part, json_object());
            parent = json_object_get(parent, part);
        }
        json_object_set_new(parent, name,
                            figure->is_real ? json_real(figure->real)
                                            : json_integer((json_int_t)figure->integer));
    }
    free(figures.all);
    return root;
}
