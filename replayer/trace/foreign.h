/* SPDX-License-Identifier: MIT */
/* Public traces in layouts that no format reads, so that they are refused as what they are. */
#ifndef TRACE_FOREIGN_H
#define TRACE_FOREIGN_H

#include "lines.h"

/* Refuses the trace if this, its first record, is one of them. */
void refuse_if_foreign(const line_reader *, text_line record);

#endif
