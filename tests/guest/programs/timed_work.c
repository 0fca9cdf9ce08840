/* SPDX-License-Identifier: MIT */
/*
 * Does the same work in each turn of a loop, alone and then beside each thing that a busy wait also
 * does, and prints the nanoseconds of a turn. Its argument is a drive whose reads take long.
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { TURNS = 2000, STEPS = 15, BLOCK_BYTES = 4096 };

static long ring;

static uint64_t now_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void do_nothing(void)
{
}

static void read_clock(void)
{
    now_ns();
}

static void read_clock_in_kernel(void)
{
    struct timespec time;

    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
}

static void relax(void)
{
    __builtin_ia32_pause();
}

static void poll_once(void)
{
    syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_GETEVENTS, NULL, 0);
}

static void time_turns(const char *name, void (*beside)(void))
{
    volatile uint64_t state = 1;
    uint64_t start_ns = now_ns();

    for (int turn = 0; turn < TURNS; turn++) {
        for (int step = 0; step < STEPS; step++) {
            state = state * UINT64_C(6364136223846793005) + 1;
        }
        beside();
    }
    printf("%s %.1f\n", name, (double)(now_ns() - start_ns) / TURNS);
}

static int start_polled_read(const char *drive)
{
    static _Alignas(BLOCK_BYTES) char block[BLOCK_BYTES];
    struct io_uring_params ask = {.flags = IORING_SETUP_IOPOLL};

    ring = syscall(SYS_io_uring_setup, 1, &ask);
    char *queue = mmap(NULL, BLOCK_BYTES, PROT_WRITE, MAP_SHARED, (int)ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry =
        mmap(NULL, sizeof(*entry), PROT_WRITE, MAP_SHARED, (int)ring, IORING_OFF_SQES);

    *entry = (struct io_uring_sqe){.opcode = IORING_OP_READ,
                                   .fd = open(drive, O_RDONLY | O_DIRECT),
                                   .addr = (uintptr_t)block,
                                   .len = BLOCK_BYTES};
    *(volatile unsigned *)(queue + ask.sq_off.tail) = 1;
    return syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0) == 1;
}

int main(int argc, char **argv)
{
    time_turns("alone", do_nothing);
    time_turns("clock", read_clock);
    time_turns("system-clock", read_clock_in_kernel);
    time_turns("pause", relax);
    if (argc != 2 || !start_polled_read(argv[1])) {
        return 1;
    }
    time_turns("poll", poll_once);
    return 0;
}
