/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * x-history=STEM keeps every change to the drive, for `crash-test`. STEM.data has the bytes of the
 * writes, one after another, and STEM.log a line for each event:
 *
 *     NS PRINTED write|append|zero|spoil|flush|read COMMAND OFFSET SIZE fua|- [SECTOR NSID START]
 *     NS PRINTED reset-zone|finish-zone|open-zone COMMAND OFFSET SIZE fua|-
 *     NS PRINTED done|failed|refused COMMAND OFFSET
 *     NS PRINTED manage ORDER
 *     NS PRINTED reset|shutdown|end
 *
 * PRINTED is how much of the console.log beside them the guest had printed. A command has several
 * lines if it trims several ranges. One that a zone refused has changed nothing, and the OFFSET at
 * an append's end is where it went. Only reads with FUA are kept. The end has the time of the
 * event before it. Offsets are the drive's own, and START is OFFSET within the namespace. A copy is
 * a write, and `spoil` is Write Uncorrectable.
 */
#include "qemu/osdep.h"

#include "qapi/error.h"
#include "qemu/error-report.h"

#include "device.h"

static FILE *open_part(const char *stem, const char *ending)
{
    g_autofree char *path = g_strconcat(stem, ending, NULL);

    return fopen(path, "we");
}

bool nvme_ftl_open_history(NvmeFtl *device, Error **errp)
{
    NvmeFtlHistory *history = &device->history;
    const char *stem = device->options.history;

    if (!stem) {
        return true;
    }
    g_autofree char *folder = g_path_get_dirname(stem);

    history->console = g_build_filename(folder, "console.log", NULL);
    history->data = open_part(stem, ".data");
    history->events = history->data ? open_part(stem, ".log") : NULL;
    if (!history->events) {
        error_setg_errno(errp, errno, "x-history: cannot write beside %s", stem);
    }
    return history->events != NULL;
}

static void start_line_at(NvmeFtlHistory *history, const char *event, uint64_t time_ns)
{
    struct stat printed = {0};

    stat(history->console, &printed);
    fprintf(history->events, "%" PRIu64 " %jd %s", time_ns, (intmax_t)printed.st_size, event);
    history->last_ns = time_ns;
}

static void start_line(NvmeFtlHistory *history, const char *event)
{
    start_line_at(history, event, nvme_ftl_now_ns());
}

/* NULL for what a cut cannot lose, or leaves no trace of. */
static const char *event_of(const NvmeFtl *device, const ftl_request *work)
{
    switch (work->op) {
    case FTL_READ:
        return work->flags & FTL_FUA ? "read" : NULL;
    case FTL_WRITE:
        return work->flags & FTL_APPEND ? "append" : "write";
    case FTL_FLUSH:
        /* A handle's update empties this drive's buffer too, but NVMe does not promise that. */
        return work->flags & FTL_NEXT_UNIT ? NULL : "flush";
    case FTL_FORMAT:
        if (work->flags & FTL_ONLY_WAIT) {
            return NULL;
        }
        return nvme_ftl_is_zoned(device) ? "reset-zone" : "zero";
    case FTL_TRIM:
    case FTL_WRITE_ZEROES:
        return work->flags & FTL_UNCORRECTABLE ? "spoil" : "zero";
    case FTL_RESET_ZONE:
        return "reset-zone";
    case FTL_FINISH_ZONE:
        return "finish-zone";
    case FTL_OPEN_ZONE:
        return "open-zone";
    default:
        return NULL;
    }
}

void nvme_ftl_history_add(NvmeFtlRequest *request, const ftl_request *work)
{
    NvmeFtl *device = request->device;
    NvmeFtlHistory *history = &device->history;
    bool is_format = work->op == FTL_FORMAT;

    if (!history->events || !event_of(device, work)) {
        return;
    }
    bool is_whole_drive = is_format || (work->flags & FTL_ALL_ZONES);
    uint64_t size_bytes = is_whole_drive          ? nvme_ftl_capacity_bytes(device)
                          : work->op > FTL_FORMAT ? ftl_config_number(device->config, "zoned.size")
                                                  : work->size_bytes;

    if (!request->history_number) {
        request->history_number = ++history->commands;
    }
    start_line(history, event_of(device, work));
    fprintf(history->events, " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s", request->history_number,
            is_whole_drive ? 0 : work->offset_bytes, size_bytes,
            is_format || (work->flags & FTL_FUA) ? "fua" : "-");
    uint64_t start_bytes;
    uint32_t nsid = ftl_namespace_at(device->drive, work->offset_bytes, &start_bytes);

    if (work->op == FTL_FLUSH) { /* for all namespaces, it has no place */
        const NvmeRequest *command = request->command;

        nsid = command->sq->sqid && command->ns ? command->ns->params.nsid : 0;
    }
    if (nsid && !is_whole_drive) {
        fprintf(history->events, " %zu %" PRIu32 " %" PRIu64, device->namespaces[nsid - 1].lbasz,
                nsid, start_bytes);
    }
    fputc('\n', history->events);
    if (work->op == FTL_WRITE) {
        fwrite(work->data, 1, work->size_bytes, history->data);
    }
}

void nvme_ftl_history_complete(const NvmeFtlRequest *request)
{
    NvmeFtlHistory *history = &request->device->history;

    if (history->events && request->history_number) {
        bool is_done = request->command && request->status == NVME_SUCCESS;

        start_line(history, is_done ? "done" : request->is_refused_by_zone ? "refused" : "failed");
        fprintf(history->events, " %" PRIu64 " %" PRIu64 "\n", request->history_number,
                request->offset_bytes);
    }
}

void nvme_ftl_history_order(NvmeFtl *device, const ftl_order *order)
{
    char text[FTL_ORDER_TEXT_BYTES];

    if (device->history.events && order->action <= FTL_DETACH_NAMESPACE) { /* not a self-test */
        ftl_order_to_text(order, text);
        start_line(&device->history, "manage");
        fprintf(device->history.events, " %s\n", text);
    }
}

void nvme_ftl_history_mark(NvmeFtl *device, const char *mark)
{
    if (device->history.events) {
        start_line(&device->history, mark);
        fputc('\n', device->history.events);
    }
}

void nvme_ftl_close_history(NvmeFtl *device)
{
    NvmeFtlHistory *history = &device->history;

    if (!history->events) {
        return;
    }
    /* A guest runs on until QEMU gets round to its power-off, so that time would not repeat. */
    start_line_at(history, "end", history->last_ns);
    fputc('\n', history->events);
    bool has_failed = ferror(history->events) || ferror(history->data);

    has_failed |= fclose(history->events) != 0;
    has_failed |= fclose(history->data) != 0;
    if (has_failed) {
        error_report("nvme-ftl: error: cannot write %s.data: %s", device->options.history,
                     strerror(errno));
    }
    g_free(history->console);
    *history = (NvmeFtlHistory){0};
}
