/* SPDX-License-Identifier: MIT */
#include "gunzip.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "report.h"

enum { GZIP_WRAPPER = 16 }; /* added to zlib's window bits */

/* Fills the block unless the file ends, however a pipe parcels it out. */
static ssize_t read_block(gunzip *self)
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

static ssize_t inflate_block(gunzip *self)
{
    z_stream *stream = &self->stream;

    stream->next_out = self->out;
    stream->avail_out = sizeof(self->out);
    while (stream->avail_out && !self->problem) {
        if (!stream->avail_in && read_block(self) < 0)
            break;
        if (!self->inside_member) {
            if (!stream->avail_in)
                break;
            if (!*stream->next_in) { /* padding, as on a tape */
                stream->next_in++;
                stream->avail_in--;
                continue;
            }
            inflateReset(stream);
        }
        int status = inflate(stream, Z_NO_FLUSH);
        self->inside_member = status != Z_STREAM_END;
        if (status != Z_OK && status != Z_STREAM_END)
            self->problem = stream->msg ? stream->msg : "it ends early";
    }
    /* What came before a fault is passed on first, so that the error names the right line. */
    size_t length = sizeof(self->out) - stream->avail_out;
    return !length && self->problem ? -1 : (ssize_t)length;
}

ssize_t gunzip_next(gunzip *self, const void **block)
{
    if (!self->is_gzip) {
        bool is_first = !self->consumed_bytes;
        ssize_t length = read_block(self);
        *block = self->in;
        if (!is_first || length < 2 || memcmp(self->in, "\x1f\x8b", 2) != 0)
            return length;
        if (inflateInit2(&self->stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
            fail("out of memory");
        self->is_gzip = true;
    }
    *block = self->out;
    return inflate_block(self);
}

void gunzip_close(gunzip *self)
{
    if (self->is_gzip)
        inflateEnd(&self->stream);
    close(self->fd);
}
