/* SPDX-License-Identifier: MIT */
#include "stats/recorder.h"

#include "support/messages.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#define RECORD_FORMAT 1

__attribute__((format(printf, 2, 3))) static void put(struct recorder *recorder, const char *format,
                                                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (vfprintf(recorder->file, format, arguments) < 0 && !recorder->first_errno)
        recorder->first_errno = errno;
    va_end(arguments);
}

bool recorder_start(struct recorder *recorder, const char *path, const struct ftl_config *config,
                    uint64_t seed, const char *precondition, ftl_error *error)
{
    *recorder = (struct recorder){.file = fopen(path, "we")};
    if (!recorder->file)
        return refuse(error, "cannot write the recording %.500s: %s.", path, strerror(errno));

    put(recorder, "nvme-ftl-record %d\nrelease %s\nseed %" PRIu64 "\nprecondition %s\n",
        RECORD_FORMAT, ftl_version(), seed, precondition);
    FOR_EACH_KEY (row, &config->catalog) {
        if (!row->owner || policy_is_chosen(&config->given, row->owner) ||
            !*policy_place_of(&config->given, row->owner)->plugin)
            put(recorder, "set %s=%s\n", row->key, option_spell(row, &config->given).text);
    }
    return true;
}

OFF_THE_HOT_PATH void recorder_add_request(struct recorder *recorder, const ftl_request *request,
                                           uint32_t flow, uint32_t handle, uint64_t now_ns)
{
    static const char *const names[] = {"read",         "write",      "trim",        "flush",
                                        "write_zeroes", "format",     "zone_reset",  "zone_finish",
                                        "zone_open",    "zone_close", "zone_offline"};
    static const char *const flags[] = {"fua",           "append",    "all", "no_link",  "compare",
                                        "uncorrectable", "only_wait", NULL,  "next_unit"};
    uint32_t left = request->flags & FTL_NEXT_UNIT ? FTL_NEXT_UNIT : request->flags;
    put(recorder, "%" PRIu64 " %s %" PRIu64 " %" PRIu64 " %s", now_ns, names[request->op],
        request->offset_bytes, request->size_bytes, left ? "" : "-");
    for (; left; left &= left - 1)
        put(recorder, "%s%s", flags[__builtin_ctz(left)], left & (left - 1) ? "+" : "");
    if (flow || handle)
        put(recorder, " %" PRIu32, flow);
    if (handle)
        put(recorder, " %" PRIu32, handle);
    put(recorder, "\n");
}

OFF_THE_HOT_PATH void recorder_add_completion(struct recorder *recorder, uint64_t index,
                                              const ftl_completion *completion)
{
    put(recorder, "%" PRIu64 " done %" PRIu64 " %" PRIu64 "\n", completion->completion_ns, index,
        completion->completion_ns - completion->arrival_ns);
}

void recorder_add_placement(struct recorder *recorder, uint64_t offset_bytes, uint64_t size_bytes)
{
    put(recorder, "place %" PRIu64 "+%" PRIu64 "\n", offset_bytes, size_bytes);
}

void recorder_add_mark(struct recorder *recorder, const char *mark, uint64_t now_ns)
{
    put(recorder, "%" PRIu64 " %s\n", now_ns, mark);
}

void recorder_add_flow(struct recorder *recorder, uint32_t flow, const char *name, uint32_t weight,
                       uint64_t now_ns)
{
    put(recorder, "%" PRIu64 " flow %" PRIu32 " %" PRIu32 " %s\n", now_ns, flow, weight, name);
}

void recorder_add_fault(struct recorder *recorder, const char *spec, uint64_t now_ns)
{
    put(recorder, "%" PRIu64 " fault %s\n", now_ns, spec);
}

void recorder_add_order(struct recorder *recorder, const ftl_order *order, uint64_t now_ns)
{
    char text[FTL_ORDER_TEXT_BYTES];
    ftl_order_to_text(order, text);
    put(recorder, "%" PRIu64 " manage %s\n", now_ns, text);
}

void recorder_add_phase(struct recorder *recorder, const char *name, uint64_t now_ns)
{
    put(recorder, "%" PRIu64 " phase %s\n", now_ns, name);
}

void recorder_add_power_state(struct recorder *recorder, uint32_t state, uint64_t now_ns)
{
    put(recorder, "%" PRIu64 " power_state %" PRIu32 "\n", now_ns, state);
}

void recorder_add_apst(struct recorder *recorder, uint32_t from, uint32_t to, uint32_t idle_ms,
                       uint64_t now_ns)
{
    put(recorder, "%" PRIu64 " apst %" PRIu32 " %" PRIu32 " %" PRIu32 "\n", now_ns, from, to,
        idle_ms);
}

bool recorder_finish(struct recorder *recorder, uint64_t now_ns, uint64_t requests,
                     ftl_error *error)
{
    if (!recorder->file)
        return true;
    put(recorder, "%" PRIu64 " end %" PRIu64 "\n", now_ns, requests);
    if (fclose(recorder->file) != 0 && !recorder->first_errno)
        recorder->first_errno = errno;
    recorder->file = NULL;
    return !recorder->first_errno ||
           refuse(error, "the recording is incomplete: %s.", strerror(recorder->first_errno));
}
