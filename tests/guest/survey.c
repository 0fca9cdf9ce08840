/* SPDX-License-Identifier: MIT */
/*
 * survey DEVICE: sends the commands of standard input, as a boot is too dear to start nvme-cli for
 * each. A line is "admin|io OPCODE NSID DWORD10 DWORD11 DWORD14 BYTES", and its answer is "STATUS
 * RESULT DATA", with the data in hex and without its trailing zeroes. A status below 0 is
 * Linux's own refusal.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/nvme_ioctl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

enum { MOST_BYTES = 32768, STATUS_MASK = 0x7ff };

int main(int count, char **words)
{
    static _Alignas(4096) uint8_t data[MOST_BYTES];
    int device = count == 2 ? open(words[1], O_RDWR) : -1;
    struct nvme_passthru_cmd command = {.addr = (uintptr_t)data};
    char queue[8];

    while (scanf("%7s %hhu %u %u %u %u %u", queue, &command.opcode, &command.nsid, &command.cdw10,
                 &command.cdw11, &command.cdw14, &command.data_len) == 7) {
        size_t length = command.data_len;
        memset(data, 0, length);
        int status =
            ioctl(device, strcmp(queue, "io") ? NVME_IOCTL_ADMIN_CMD : NVME_IOCTL_IO_CMD, &command);
        while (length > 0 && !data[length - 1])
            length--;
        printf("%d %u ", status < 0 ? -errno : status & STATUS_MASK, command.result);
        for (size_t index = 0; index < length; index++)
            printf("%02x", data[index]);
        putchar('\n');
    }
    return EXIT_SUCCESS;
}
