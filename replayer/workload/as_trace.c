/* SPDX-License-Identifier: MIT */
#include "as_trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "generator.h"

enum { SECTOR_BYTES = 512, BATCH = 1024 };

void workload_as_trace(const char *spec, FILE *out)
{
    char *text = allocated(strdup(spec));
    word_set *all = NULL;
    size_t flow_count = 0;

    words_of_spec(text, &all, &flow_count);
    word_set words = *all;
    free(all);
    uint64_t span_bytes = word_count_or(words.given[WORD_SIZE], 0);
    surroundings around = {span_bytes, SECTOR_BYTES, .allotted = {0, span_bytes}};
    workload load = workload_parse(&words, &around);
    generator made;
    request batch[BATCH];

    generator_start(&made, &load);
    for (size_t count; (count = made.source.read(&made.source, batch, BATCH));)
        for (const request *item = batch; item < batch + count; item++)
            if (item->op <= FTL_WRITE)
                fprintf(out, "%" PRIu64 " 0 %" PRIu64 " %" PRIu64 " %d\n", item->time_ns,
                        item->offset_bytes / SECTOR_BYTES,
                        (uint64_t)item->size_bytes / SECTOR_BYTES, item->op == FTL_READ);
    generator_free(&made);
    free(text);
}
