/* SPDX-License-Identifier: MIT */
/*
 * The random numbers of a fio job: L'Ecuyer's combined Tausworthe generator of 1996, seeded as fio
 * 3.39 seeds it. How much a job does can depend on its draws, so a replay makes the same ones.
 */
#ifndef WORKLOAD_FIO_RANDOM_H
#define WORKLOAD_FIO_RANDOM_H

#include <stdint.h>

enum { FIO_DEFAULT_SEED = 0x89 };

/* fio keeps a stream for each purpose. These are their places in its list of seeds. */
typedef enum fio_purpose {
    FIO_READ_SIZES = 0, /* those of writes and of trims follow */
    FIO_MIX = 4,
    FIO_OFFSETS = 6,
    FIO_JUMPS = 10,
    FIO_START_DELAY = 13,
    FIO_READ_GAPS = 15,
    FIO_HOT_ZONES = 16,
    FIO_WRITE_GAPS = 17,
    FIO_TRIM_GAPS = 18,
    FIO_HANDLES = 21,
} fio_purpose;

typedef struct fio_seed {
    uint32_t randseed;
    uint32_t thread; /* the job's number in its file, from 1, with each clone counted */
} fio_seed;

typedef struct fio_random {
    uint32_t parts[3];
} fio_random;

/* One shift register of `bits` bits, whose trinomial has a term of degree `tap`. */
static inline uint32_t tausworthe_step(uint32_t state, unsigned bits, unsigned tap, unsigned steps)
{
    uint32_t fed_back = (state << tap ^ state) >> (bits - steps);

    return (state & UINT32_MAX << (32 - bits)) << steps ^ fed_back;
}

static inline uint32_t fio_random_next(fio_random *self)
{
    return (self->parts[0] = tausworthe_step(self->parts[0], 31, 13, 12)) ^
           (self->parts[1] = tausworthe_step(self->parts[1], 29, 2, 4)) ^
           (self->parts[2] = tausworthe_step(self->parts[2], 28, 3, 17));
}

static inline fio_random fio_random_start(fio_seed seed, unsigned purpose)
{
    enum { WARM_UP = 6 };
    static const uint32_t least[] = {1, 7, 15};
    uint32_t own = seed.randseed * seed.thread, part = 53;
    fio_random self;

    for (unsigned i = 0; i < 4 + purpose; i++)
        own *= UINT32_C(0x9e370001);
    for (unsigned i = 0; i < 3; i++) {
        part = part * 69069 ^ (own + purpose);
        self.parts[i] = part += part < least[i] ? least[i] : 0;
    }
    for (unsigned i = 0; i < WARM_UP; i++)
        fio_random_next(&self);
    return self;
}

static inline uint64_t fio_random_below(fio_random *self, uint64_t bound)
{
    return (uint64_t)(int64_t)((double)(int64_t)bound * (fio_random_next(self) * 0x1p-32));
}

#endif
