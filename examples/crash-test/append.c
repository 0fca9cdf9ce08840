/* SPDX-License-Identifier: MIT */
/*
 * A log on a raw drive, which prints each record's number once it takes it to be safe.
 *
 *   append no-flush   trusts O_DIRECT, which passes the kernel's cache but not the drive's
 *   append flush      also calls fdatasync(), which flushes the drive
 *   append check      reads numbers from standard input, and fails if a record is missing
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for O_DIRECT */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RECORDS = 100, RECORD_BYTES = 4096 };

static _Alignas(RECORD_BYTES) char record[RECORD_BYTES];

static void compose(char *block, long number)
{
    memset(block, '.', RECORD_BYTES);
    snprintf(block, RECORD_BYTES, "record %ld", number);
}

static int append(int drive, bool flush)
{
    for (long number = 0; number < RECORDS; number++) {
        compose(record, number);
        if (pwrite(drive, record, RECORD_BYTES, number * RECORD_BYTES) != RECORD_BYTES ||
            (flush && fdatasync(drive) != 0)) {
            perror("append");
            return 1;
        }
        printf("%ld\n", number);
        fflush(stdout);
    }
    return 0;
}

static int check(int drive)
{
    char line[32];
    char expected[RECORD_BYTES];

    while (fgets(line, sizeof(line), stdin)) {
        long number = strtol(line, NULL, 10);
        compose(expected, number);
        if (pread(drive, record, RECORD_BYTES, number * RECORD_BYTES) != RECORD_BYTES ||
            memcmp(record, expected, RECORD_BYTES) != 0) {
            printf("record %ld was acknowledged, and is lost\n", number);
            return 1;
        }
    }
    return 0;
}

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    bool flush = strcmp(mode, "flush") == 0;
    bool checks = strcmp(mode, "check") == 0;

    if (!flush && !checks && strcmp(mode, "no-flush") != 0) {
        fputs("usage: append no-flush|flush|check\n", stderr);
        return 2;
    }
    int drive = open("/dev/nvme0n1", O_RDWR | O_DIRECT);
    if (drive < 0) {
        perror("/dev/nvme0n1");
        return 1;
    }
    return checks ? check(drive) : append(drive, flush);
}
