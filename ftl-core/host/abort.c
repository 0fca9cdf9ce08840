/* SPDX-License-Identifier: MIT */
/* Aborts: requests that the host has given up on. A drive without any pays nothing for them. */
#include "host/host.h"

struct search {
    const void *context;
    request_abort_fn *on_abort;
};

static void complete_after_aborts(const struct request *request, const ftl_completion *completion)
{
    struct host *host = request->host;
    if (!request->is_aborted) {
        host->on_done_before_aborts(request, completion);
        return;
    }
    /* It was counted when it was aborted. Like a format, it now only keeps the drive busy. */
    struct request uncounted = *request;
    ftl_completion aborted = *completion;
    uncounted.given.op = FTL_FORMAT;
    aborted.status = FTL_ABORTED;
    host->on_done_before_aborts(&uncounted, &aborted);
}

static void abort_if_sought(void *object, void *context)
{
    struct request *request = object;
    const struct search *search = context;
    if (request->given.context != search->context || request->is_aborted)
        return;
    request->is_aborted = true;
    request->host->counters->aborted[request->given.op]++;
    search->on_abort(request);
}

void host_abort(struct host *host, const void *context, request_abort_fn *on_abort)
{
    if (!host->on_done_before_aborts) {
        host->on_done_before_aborts = host->on_done;
        host->on_done = complete_after_aborts;
    }
    pool_visit_taken(&host->requests, abort_if_sought, &(struct search){context, on_abort});
}
