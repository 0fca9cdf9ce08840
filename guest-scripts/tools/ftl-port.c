/* SPDX-License-Identifier: MIT */
/* The guest's end of -device nvme-ftl-port: the CPU's speed, and `ftl-port send < FILE`. */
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
    static const struct {
        const char *name;
        uint16_t port;
        uint8_t value;
    } commands[] = {
        {"speed-up", FTL_PORT_SPEED_UP, 1},
        {"slow-down", FTL_PORT_SLOW_CPU, 1},
        {"restore-speed", FTL_PORT_SLOW_CPU, 0},
        {"send", FTL_PORT_SEND, 0},
    };

    for (size_t i = 0; argc == 2 && i < sizeof(commands) / sizeof(commands[0]); i++) {
        if (strcmp(argv[1], commands[i].name) != 0) {
            continue;
        }
        if (ioperm(FTL_PORT_BASE, FTL_PORT_COUNT, 1) != 0) {
            perror("ftl-port: needs root and a kernel with CONFIG_X86_IOPL_IOPERM=y");
            return 1;
        }
        if (commands[i].port == FTL_PORT_SEND) {
            return send_standard_input();
        }
        outb(commands[i].value, FTL_PORT_BASE + commands[i].port);
        return 0;
    }
    fputs("usage: ftl-port speed-up|slow-down|restore-speed|send\n", stderr);
    return 2;
}
