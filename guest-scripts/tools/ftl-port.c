/* SPDX-License-Identifier: MIT */
/* The guest's end of -device nvme-ftl-port: `ftl-port speed-up`, and `ftl-port send < FILE`. */
#include <stdio.h>
#include <string.h>
#include <sys/io.h>
#include <sys/mman.h>
#include <unistd.h>

#include "guest-abi.h"

static int send_standard_input(void)
{
    static char buffer[FTL_PORT_MAX_SEND_BYTES];
    uint64_t address = (uintptr_t)buffer;
    size_t size_bytes;

    /* The host reads the buffer through our page tables, and cannot fault a page in. */
    if (mlock(buffer, sizeof(buffer)) != 0) {
        perror("ftl-port: mlock");
        return 1;
    }
    outl((uint32_t)address, FTL_PORT_BASE + FTL_PORT_ADDRESS_LOW);
    outl((uint32_t)(address >> 32), FTL_PORT_BASE + FTL_PORT_ADDRESS_HIGH);
    while ((size_bytes = fread(buffer, 1, sizeof(buffer), stdin)) > 0) {
        outl(size_bytes, FTL_PORT_BASE + FTL_PORT_SEND);
        if (inl(FTL_PORT_BASE + FTL_PORT_SEND) != size_bytes) {
            fputs("ftl-port: the host did not take the data; is its disk full?\n", stderr);
            return 1;
        }
    }
    return ferror(stdin) ? 1 : 0;
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "speed-up") != 0 && strcmp(argv[1], "send") != 0)) {
        fputs("usage: ftl-port speed-up|send\n", stderr);
        return 2;
    }
    if (ioperm(FTL_PORT_BASE, FTL_PORT_COUNT, 1) != 0) {
        perror("ftl-port: needs root and a kernel with CONFIG_X86_IOPL_IOPERM=y");
        return 1;
    }
    if (strcmp(argv[1], "send") == 0) {
        return send_standard_input();
    }
    outl(1, FTL_PORT_BASE + FTL_PORT_SPEED_UP);
    return 0;
}
