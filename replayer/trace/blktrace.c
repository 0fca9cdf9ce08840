/* SPDX-License-Identifier: MIT */
#include "blktrace.h"

#include <byteswap.h>
#include <linux/blktrace_api.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 1 << 14, VERSION_MASK = 0xff, ACTION_MASK = 0xff, MINOR_BITS = 20 };

typedef struct cpu_file {
    position at;
    unpacker *bytes;
    bool has_record;
    struct blk_io_trace record;
    size_t used, filled;
    char buffer[BUFFER_BYTES];
} cpu_file;

struct blktrace {
    position latest;
    char major[8];
    size_t count;
    cpu_file files[];
};

static bool is_magic(uint32_t magic)
{
    return (magic & ~(uint32_t)VERSION_MASK) == BLK_IO_TRACE_MAGIC;
}

bool blktrace_is(unpacker *bytes)
{
    char start[UNPACK_MOST_PEEKED] = {0};
    uint32_t magic;

    unpack_peek(bytes, start);
    memcpy(&magic, start, sizeof(magic));
    /* The magic number is letters, but no text has a control character for its version. */
    return (is_magic(magic) && (magic & VERSION_MASK) < '\t') ||
           (is_magic(bswap_32(magic)) && magic >> 24 < '\t');
}

/* Skips them if `into` is NULL. Returns how many there were. */
static size_t take_bytes(cpu_file *file, char *into, size_t wanted)
{
    size_t taken = 0;

    while (taken < wanted) {
        if (file->used == file->filled) {
            ssize_t length = unpack_read(file->bytes, file->buffer, BUFFER_BYTES);
            if (length < 0)
                refuse_at(&file->at, "%s", unpack_problem(file->bytes));
            if (!length)
                break;
            file->used = 0;
            file->filled = (size_t)length;
        }
        size_t piece =
            wanted - taken < file->filled - file->used ? wanted - taken : file->filled - file->used;
        if (into)
            memcpy(into + taken, file->buffer + file->used, piece);
        file->used += piece;
        taken += piece;
    }
    return taken;
}

static void swap_bytes(struct blk_io_trace *record)
{
    record->magic = bswap_32(record->magic);
    record->time = bswap_64(record->time);
    record->sector = bswap_64(record->sector);
    record->bytes = bswap_32(record->bytes);
    record->action = bswap_32(record->action);
    record->device = bswap_32(record->device);
    record->pdu_len = bswap_16(record->pdu_len);
}

static int stage_of(const struct blk_io_trace *record)
{
    static const unsigned actions[] = {
        [STAGE_COMPLETED] = __BLK_TA_COMPLETE, [STAGE_INSERTED] = __BLK_TA_INSERT,
        [STAGE_QUEUED] = __BLK_TA_QUEUE,       [STAGE_DISPATCHED] = __BLK_TA_ISSUE,
        [STAGE_REQUEUED] = __BLK_TA_REQUEUE,
    };

    for (int stage = 0; stage < (int)COUNT_OF(actions); stage++)
        if ((record->action & ACTION_MASK) == actions[stage] &&
            !(record->action & BLK_TC_ACT(BLK_TC_NOTIFY)))
            return stage;
    return -1;
}

/* To its next record of a request. */
static void advance(cpu_file *file)
{
    struct blk_io_trace *record = &file->record;

    do {
        file->at.number++;
        size_t length = take_bytes(file, (char *)record, sizeof(*record));
        if (!(file->has_record = length > 0))
            return;
        if (!is_magic(record->magic))
            swap_bytes(record);
        if (!is_magic(record->magic))
            refuse_at(&file->at,
                      "this record is not blktrace's: the file is damaged, or of another kind");
        if ((record->magic & VERSION_MASK) != BLK_IO_TRACE_VERSION)
            refuse_at(&file->at, "this is version %u of blktrace's form; pipe it through blkparse",
                      record->magic & VERSION_MASK);
        if (length < sizeof(*record) || take_bytes(file, NULL, record->pdu_len) < record->pdu_len)
            refuse_at(&file->at, "the file is cut short within this record");
    } while (stage_of(record) < 0);
}

blktrace *blktrace_open(unpacker *first, const texts *files, const char *first_name, position **at)
{
    blktrace *self = allocated(calloc(1, sizeof(*self) + files->count * sizeof(cpu_file)));

    self->count = files->count;
    for (size_t i = 0; i < self->count; i++) {
        self->files[i].at.name = self->count > 1 ? files->all[i] : first_name;
        self->files[i].bytes = i ? unpack_open(files->all[i], files->all[i]) : first;
        advance(&self->files[i]);
    }
    self->latest.name = first_name;
    *at = &self->latest;
    return self;
}

void blktrace_close(blktrace *self)
{
    for (size_t i = 0; i < self->count; i++)
        unpack_close(self->files[i].bytes);
    free(self);
}

static bool decode(blktrace *self, const struct blk_io_trace *record, format_state *state,
                   trace_event *event)
{
    uint32_t kinds = record->action >> BLK_TC_SHIFT;
    int length = snprintf(self->major, sizeof(self->major), "%u", record->device >> MINOR_BITS);

    *event = (trace_event){
        .time_ns = record->time,
        .size_bytes = record->bytes,
        .device_name = {self->major, (size_t)length},
        .device_number = record->device & ((1U << MINOR_BITS) - 1),
        .device_has_number = true,
        .op = kinds & BLK_TC_DISCARD ? FTL_TRIM
              : kinds & BLK_TC_WRITE ? FTL_WRITE
                                     : FTL_READ,
        .fua = kinds & BLK_TC_FUA,
        .flush_first = kinds & BLK_TC_FLUSH,
        .stage = (uint8_t)stage_of(record),
    };
    if (kinds & BLK_TC_PC) { /* a pass-through command */
        state->left_out += record->bytes && event->stage == STAGE_DISPATCHED;
        return false;
    }
    if (event->stage == STAGE_DISPATCHED && !record->bytes && !event->flush_first &&
        record->sector && record->sector != UINT64_MAX)
        refuse_at(&self->latest,
                  "this request has a sector and no data, as a zone's operation does, "
                  "and blktrace does not say which. Use `nvme-ftl run --record`");
    if (record->bytes && __builtin_mul_overflow(record->sector, SECTOR_BYTES, &event->offset_bytes))
        refuse_at(&self->latest, "no drive reaches sector %llu",
                  (unsigned long long)record->sector);
    return finish_block_event(event, record->bytes > 0);
}

bool blktrace_next(blktrace *self, format_state *state, trace_event *event)
{
    for (;;) {
        cpu_file *earliest = NULL;
        for (cpu_file *file = self->files; file < self->files + self->count; file++)
            if (file->has_record && (!earliest || file->record.time < earliest->record.time))
                earliest = file;
        if (!earliest)
            return false;
        self->latest = earliest->at;
        bool is_request = decode(self, &earliest->record, state, event);
        advance(earliest);
        if (is_request)
            return true;
    }
}
