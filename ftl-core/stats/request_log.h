/* SPDX-License-Identifier: MIT */
/* A line of CSV for each request, written as it completes. */
#ifndef FTL_REQUEST_LOG_H
#define FTL_REQUEST_LOG_H

#include "nvme-ftl.h"

/* Creates the log's file. Returns NULL, with the error set, if it cannot. */
struct request_log *request_log_open(const char *path, ftl_error *error);

void request_log_add(struct request_log *log, const char *flow, const ftl_request *request,
                     const ftl_completion *completion);

/* These two take NULL. A pipe cannot be emptied, and keeps its lines. */
void request_log_empty(struct request_log *log);
bool request_log_close(struct request_log *log, ftl_error *error);

#endif
