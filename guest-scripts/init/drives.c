/* SPDX-License-Identifier: MIT */
/* Makes the drives ready for a job, in their order on the bus. /job/drives has their number. */
#include <fcntl.h>
#include <linux/nvme_ioctl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "guest-abi.h"
#include "init.h"

enum { MOST_DRIVES = 32, PATH_BYTES = 64, WAIT_US = 100000, MOST_WAITS = 100 };

enum { IDENTIFY = 0x06, ACTIVE_NAMESPACES = 2, ATTACHMENT = 0x15, ATTACH = 0, DETACH = 1 };
enum { LIST_BYTES = 4096, LIST_ENTRIES = LIST_BYTES / sizeof(uint32_t) };

static int drive_count;

/* Each result replaces the last. */
static const char *path_of(const char *before, int index, const char *after)
{
    static char path[PATH_BYTES];

    snprintf(path, sizeof(path), "%s%d%s", before, index, after);
    return path;
}

static bool command_drive(int index, struct nvme_admin_cmd command)
{
    int fd = open(path_of("/dev/nvme", index, ""), O_RDONLY | O_CLOEXEC);
    bool is_done = ioctl(fd, NVME_IOCTL_ADMIN_CMD, &command) == 0;

    close(fd);
    return is_done;
}

/* Gives the attached NSIDs in rising order, and zeroes after them. */
static bool list_namespaces(int index, uint32_t nsids[LIST_ENTRIES])
{
    return command_drive(index, (struct nvme_admin_cmd){.opcode = IDENTIFY,
                                                        .addr = (uintptr_t)nsids,
                                                        .data_len = LIST_BYTES,
                                                        .cdw10 = ACTIVE_NAMESPACES});
}

/* An image's namespaces may all have been detached or deleted. */
static bool has_no_namespace(int index)
{
    uint32_t nsids[LIST_ENTRIES] = {0};

    return list_namespaces(index, nsids) && nsids[0] == 0;
}

/* The kernel finds a drive, and reads its partition table, in the background. */
static void wait_for_drives(void)
{
    usleep(WAIT_US);
    for (int index = 0; index < drive_count; index++) {
        int fd;

        for (int waits = 0;
             (fd = open(path_of("/dev/nvme", index, "n1"), O_RDONLY | O_CLOEXEC)) < 0 &&
             !has_no_namespace(index);
             waits++) {
            if (waits == MOST_WAITS) {
                dprintf(
                    STDOUT_FILENO,
                    "init: no %s. The kernel needs CONFIG_BLK_DEV_NVME and CONFIG_DEVTMPFS=y.\n",
                    path_of("/dev/nvme", index, "n1"));
                power_off();
            }
            usleep(WAIT_US);
        }
        close(fd);
    }
    usleep(WAIT_US);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The kernel numbers several drives in whatever order they answer. */
static void put_in_order(void)
{
    char *addresses[MOST_DRIVES];
    bool is_in_order = true;

    for (int index = 0; index < drive_count; index++) {
        addresses[index] = read_file(path_of("/sys/class/nvme/nvme", index, "/address"), NULL);
        require(addresses[index] != NULL, "a drive's address");
        is_in_order &= index == 0 || by_text(&addresses[index - 1], &addresses[index]) < 0;
    }
    if (!is_in_order) {
        qsort(addresses, drive_count, sizeof(addresses[0]), by_text);
        for (int index = 0; index < drive_count; index++) {
            require(write_file("/sys/bus/pci/drivers/nvme/unbind", addresses[index]), "unbind");
        }
        for (int index = 0; index < drive_count; index++) {
            while (exists(path_of("/sys/class/nvme/nvme", index, ""))) {
                usleep(WAIT_US);
            }
        }
        usleep(WAIT_US);
        for (int index = 0; index < drive_count; index++) {
            require(write_file("/sys/bus/pci/drivers/nvme/bind", addresses[index]), "bind");
        }
        wait_for_drives();
    }
    for (int index = 0; index < drive_count; index++) {
        free(addresses[index]);
    }
}

/* The kernel names a drive's namespaces in whatever order it finds them, unless they come singly.
 */
static void put_namespaces_in_order(int index)
{
    uint16_t controllers[LIST_BYTES / sizeof(uint16_t)] = {1, 0};
    uint32_t nsids[LIST_ENTRIES] = {0};

    if (!exists(path_of("/sys/block/nvme", index, "n2")) || !list_namespaces(index, nsids)) {
        return;
    }
    for (int action = DETACH; action >= ATTACH; action--) {
        for (const uint32_t *nsid = nsids; *nsid; nsid++) {
            command_drive(index, (struct nvme_admin_cmd){.opcode = ATTACHMENT,
                                                         .nsid = *nsid,
                                                         .addr = (uintptr_t)controllers,
                                                         .data_len = LIST_BYTES,
                                                         .cdw10 = action});
        }
    }
}

static void load_modules(const char *folder)
{
    if (exists(folder) && run_script("/job/load-modules", folder) != 0) {
        power_off();
    }
}

/* Lets requests reach the drive as they were issued. */
static void clear_the_way(int index)
{
    const char *path = path_of("/sys/block/nvme", index, "n1/queue/scheduler");
    char *schedulers = read_file(path, NULL);

    if (schedulers && !strstr(schedulers, "[none]")) { /* any write has Linux run modprobe */
        write_file(path, "none");
    }
    free(schedulers);
    write_file(path_of("/sys/block/nvme", index, "n1/queue/wbt_lat_usec"), "0");
}

void find_drives(void)
{
    char *count = read_file("/job/drives", NULL);

    require(count != NULL, "/job/drives");
    drive_count = (int)strtol(count, NULL, 10);
    free(count);
    load_modules("/job/modules/driver");
    wait_for_drives();
    if (drive_count > 1) {
        put_in_order();
    }
    for (int index = 0; index < drive_count; index++) {
        put_namespaces_in_order(index);
    }
    load_modules("/job/modules/rest"); /* which may use the drives as they load */
    for (int index = 0; index < drive_count; index++) {
        clear_the_way(index);
    }
}

void reset_controllers(void)
{
    for (int index = 0; index < drive_count; index++) {
        const char *path = path_of("/sys/class/nvme/nvme", index, "/reset_controller");

        require(write_file(path, "1"), path);
    }
    usleep(WAIT_US); /* Linux reads their namespaces again in the background */
}

static bool command_all(struct nvme_admin_cmd command)
{
    bool is_done = true;

    for (int index = 0; index < drive_count; index++) {
        is_done &= command_drive(index, command);
    }
    return is_done;
}

void reset_counters(void)
{
    require(command_all((struct nvme_admin_cmd){.opcode = FTL_ADMIN_RESET_COUNTERS}),
            "resetting the drives' counters");
}

void pause_counters(void)
{
    command_all((struct nvme_admin_cmd){.opcode = FTL_ADMIN_PAUSE_COUNTERS,
                                        .cdw10 = (uint32_t)FTL_PAUSE_UNTIL_TOLD,
                                        .cdw11 = (uint32_t)(FTL_PAUSE_UNTIL_TOLD >> 32)});
}
