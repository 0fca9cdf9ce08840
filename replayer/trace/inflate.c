/* SPDX-License-Identifier: MIT */
#include "inflate.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "report.h"

enum { GZIP_WRAPPER = 16 }; /* added to zlib's window bits */

/* Fills the block unless the file ends, however a pipe parcels it out. */
static ssize_t read_block(inflater *self)
{
    size_t filled = 0;

    for (ssize_t more = 1; more && filled < sizeof(self->in); filled += (size_t)more) {
        more = read(self->fd, self->in + filled, sizeof(self->in) - filled);
        if (more < 0) {
            self->problem = strerror(errno);
            return -1;
        }
    }
    self->consumed_bytes += filled;
    self->stream.next_in = self->in;
    self->stream.avail_in = (unsigned)filled;
    return (ssize_t)filled;
}

/* Each step decompresses some input, and returns whether that ended a member. */
static bool step_gzip(inflater *self)
{
    if (!self->inside_member)
        inflateReset(&self->stream);
    int status = inflate(&self->stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
        self->problem = self->stream.msg ? self->stream.msg : "it ends early";
    return status == Z_STREAM_END;
}

static bool step_zstd(inflater *self)
{
    z_stream *stream = &self->stream;
    ZSTD_inBuffer in = {stream->next_in, stream->avail_in, 0};
    ZSTD_outBuffer out = {stream->next_out, stream->avail_out, 0};
    size_t status = ZSTD_decompressStream(self->zstd, &out, &in);

    if (ZSTD_isError(status))
        self->problem = ZSTD_getErrorName(status);
    else if (status && !in.pos && !out.pos)
        self->problem = "it ends early";
    stream->next_in += in.pos;
    stream->avail_in -= (unsigned)in.pos;
    stream->next_out += out.pos;
    stream->avail_out -= (unsigned)out.pos;
    return status == 0;
}

static ssize_t inflate_block(inflater *self)
{
    z_stream *stream = &self->stream;

    stream->next_out = self->out;
    stream->avail_out = sizeof(self->out);
    while (stream->avail_out && !self->problem) {
        if (!stream->avail_in && read_block(self) < 0)
            break;
        if (!self->inside_member && !stream->avail_in)
            break;
        if (!self->inside_member && !*stream->next_in) { /* padding, as on a tape */
            stream->next_in++;
            stream->avail_in--;
            continue;
        }
        self->inside_member = !self->step(self);
    }
    /* What came before a fault is passed on first, so that the error names the right line. */
    size_t length = sizeof(self->out) - stream->avail_out;
    return !length && self->problem ? -1 : (ssize_t)length;
}

/* By the first four bytes. */
static void choose_step(inflater *self)
{
    uint32_t magic;

    memcpy(&magic, self->in, sizeof(magic));
    magic = le32toh(magic);
    if (!memcmp(self->in, "\x1f\x8b", 2)) {
        if (inflateInit2(&self->stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
            fail("out of memory");
        self->step = step_gzip;
    } else if (magic == ZSTD_MAGICNUMBER ||
               (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
        self->zstd = allocated(ZSTD_createDStream());
        ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
        self->step = step_zstd;
    }
}

ssize_t inflater_next(inflater *self, const void **block)
{
    if (!self->step) {
        bool is_first = !self->consumed_bytes;
        ssize_t length = read_block(self);
        *block = self->in;
        if (is_first && length > 0)
            choose_step(self);
        if (!self->step)
            return length;
    }
    *block = self->out;
    return inflate_block(self);
}

void inflater_close(inflater *self)
{
    if (self->step == step_gzip)
        inflateEnd(&self->stream);
    ZSTD_freeDStream(self->zstd);
    close(self->fd);
}
