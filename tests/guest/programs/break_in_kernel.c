/* SPDX-License-Identifier: MIT */
/* Prints how often ten calls of getppid() hit a hardware breakpoint at the given address. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void call_ten_times(void)
{
    for (int call = 0; call < 10; call++) {
        syscall(SYS_getppid);
    }
}

int main(int argc, char **argv)
{
    struct perf_event_attr breakpoint = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof(breakpoint),
        .bp_type = HW_BREAKPOINT_X,
        .bp_addr = argc == 2 ? strtoull(argv[1], NULL, 16) : 0,
        .bp_len = sizeof(long),
    };
    unsigned long long hits = 0;

    call_ten_times(); /* so that the jumps on the way are chained already */
    int counter = (int)syscall(SYS_perf_event_open, &breakpoint, 0, -1, -1, 0);
    call_ten_times();
    if (read(counter, &hits, sizeof(hits)) != sizeof(hits)) {
        perror("perf_event_open");
        return 1;
    }
    printf("%llu\n", hits);
    return 0;
}
