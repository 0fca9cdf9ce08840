/* SPDX-License-Identifier: MIT */
#include "image/stream.h"

#include "support/fatal.h"
#include "support/file_io.h"
#include "support/memory.h"
#include "support/numbers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define BUFFER_BYTES ((size_t)1 << 18)

struct file_stream stream_open(int fd, bool is_write, uint64_t offset, uint64_t most_bytes)
{
    struct file_stream stream = {.fd = fd,
                                 .is_write = is_write,
                                 .offset = offset,
                                 .end = offset + most_bytes,
                                 .buffer = allocate(1, BUFFER_BYTES),
                                 .filled = is_write ? BUFFER_BYTES : 0,
                                 .hash = XXH3_createState()};
    ENSURE(stream.hash);
    XXH3_64bits_reset(stream.hash);
    return stream;
}

static void turn_buffer(struct file_stream *stream)
{
    uint64_t left = stream->end - stream->offset;
    size_t size = stream->is_write ? stream->used : min_u64(BUFFER_BYTES, left);
    if (size > left || (size == 0 && !stream->is_write))
        stream->failure = ENODATA;
    else
        stream->failure = file_io_plain(
            (struct file_span){stream->fd, stream->buffer, size, stream->offset}, stream->is_write);
    XXH3_64bits_update(stream->hash, stream->buffer, size);
    stream->offset += size;
    stream->used = 0;
    stream->filled = stream->is_write ? BUFFER_BYTES : size;
}

void stream_transfer(struct file_stream *stream, void *bytes, size_t size)
{
    uint8_t *outside = bytes;
    stream->position += size;
    while (size > 0 && stream->buffer && !stream->failure) {
        size_t piece = min_u64(size, stream->filled - stream->used);
        uint8_t *inside = stream->buffer + stream->used;
        memcpy(stream->is_write ? inside : outside, stream->is_write ? outside : inside, piece);
        stream->used += piece;
        outside += piece;
        size -= piece;
        if (size > 0)
            turn_buffer(stream);
    }
    if (size > 0 && !stream->is_write)
        memset(outside, 0, size);
}

void stream_skip(struct file_stream *stream, uint64_t bytes)
{
    for (char ignored[512]; bytes > 0; bytes -= min_u64(bytes, sizeof ignored))
        stream_transfer(stream, ignored, min_u64(bytes, sizeof ignored));
}

uint64_t stream_close(struct file_stream *stream)
{
    while (!stream->failure && (stream->is_write ? stream->used > 0 : stream->offset < stream->end))
        turn_buffer(stream);
    uint64_t checksum = XXH3_64bits_digest(stream->hash);
    XXH3_freeState(stream->hash);
    free(stream->buffer);
    return checksum;
}
