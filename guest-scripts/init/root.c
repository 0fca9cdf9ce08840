/* SPDX-License-Identifier: MIT */
/*
 * The guest's root, and the kernel's file systems.
 *
 * With LAYERS=N on the kernel's command line, the root is N disks under a layer of memory, and the
 * initramfs holds only modules. Otherwise the initramfs is the root.
 */
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "init.h"

enum { RESERVED_BYTES = 32 << 20, MISC_MAJOR = 10 };

static bool mount_at(const char *folder, const char *type, const char *source, const char *options)
{
    mkdir(folder, 0755);
    return mount(source, folder, type, strcmp(type, "erofs") == 0 ? MS_RDONLY : 0, options) == 0;
}

/* Files may fill the memory, but for enough to send the results. */
static const char *size_option(void)
{
    static char option[32];
    struct sysinfo memory;

    sysinfo(&memory);
    snprintf(option, sizeof(option), "size=%lu",
             memory.freeram + memory.sharedram - RESERVED_BYTES);
    return option;
}

static void mount_kernel_file_systems(void)
{
    require(mount_at("/proc", "proc", "proc", NULL), "mounting /proc");
    require(mount_at("/sys", "sysfs", "sysfs", NULL), "mounting /sys");
    require(mount_at("/dev", "devtmpfs", "devtmpfs", NULL), "mounting /dev");
    /* A user's kernel may lack the rest. A write to a device that is absent must fail, and not
     * make a file in memory. */
    mount(NULL, "/dev", NULL, MS_REMOUNT, "size=4k");
    mount_at("/dev/pts", "devpts", "devpts", "gid=5,mode=620");
    mount_at("/dev/shm", "tmpfs", "tmpfs", NULL);
    mount_at("/sys/fs/cgroup", "cgroup2", "cgroup2", NULL);
    mount_at("/sys/kernel/debug", "debugfs", "debugfs", NULL);
    mount_at("/sys/kernel/tracing", "tracefs", "tracefs", NULL);
}

/* Makes the device nodes, since there is no udev. Opening one of the nodes loads its module. */
static void make_device_files(void)
{
    static const char *const links[][2] = {{"/proc/self/fd", "/dev/fd"},
                                           {"fd/0", "/dev/stdin"},
                                           {"fd/1", "/dev/stdout"},
                                           {"fd/2", "/dev/stderr"}};
    static const struct {
        const char *path;
        unsigned minor;
    } nodes[] = {{"/dev/fuse", 229},
                 {"/dev/btrfs-control", 234},
                 {"/dev/mapper/control", 236},
                 {"/dev/loop-control", 237}};

    for (size_t i = 0; i < COUNT_OF(links); i++) {
        require(symlink(links[i][0], links[i][1]) == 0, links[i][1]);
    }
    mkdir("/dev/mapper", 0755);
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        mknod(nodes[i].path, S_IFCHR | 0600, makedev(MISC_MAJOR, nodes[i].minor));
    }
}

static void start_loopback(void)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    sethostname("nvme-ftl", strlen("nvme-ftl"));
    if (fd >= 0) {
        ioctl(fd, SIOCSIFFLAGS, &loopback);
        close(fd);
    }
}

static int layer_count(void)
{
    const char *text = getenv("LAYERS");

    return text ? (int)strtol(text, NULL, 10) : 0;
}

void prepare_root(void)
{
    mount_kernel_file_systems();
    make_device_files();
    start_loopback();
    if (layer_count() == 0) {
        mount(NULL, "/", NULL, MS_REMOUNT, size_option());
        return;
    }
    load_early_modules();
    for (int index = 0; index < layer_count(); index++) {
        char path[64];

        /* A layer answers at once, so there is nothing to schedule or throttle. */
        snprintf(path, sizeof(path), "/sys/block/vd%c/queue/scheduler", 'a' + index);
        write_file(path, "none");
        snprintf(path, sizeof(path), "/sys/block/vd%c/queue/wbt_lat_usec", 'a' + index);
        write_file(path, "0");
    }
    require(mount_at("/changes", "tmpfs", "tmpfs", size_option()), "mounting memory");
    mkdir("/changes/files", 0755);
    mkdir("/changes/work", 0755);
}

static void move_mount_to(const char *from, const char *to)
{
    mkdir(to, 0755);
    require(mount(from, to, NULL, MS_MOVE, NULL) == 0, to);
}

void enter_root(void)
{
    char options[256] = "upperdir=/changes/files,workdir=/changes/work,lowerdir=";

    if (layer_count() == 0) {
        return;
    }
    for (int index = 0; index < layer_count(); index++) {
        char disk[] = {'/', 'd', 'e', 'v', '/', 'v', 'd', (char)('a' + index), '\0'};
        const char *folder = strrchr(disk, '/');
        size_t used = strlen(options);

        require(mount_at(folder, "erofs", disk, NULL), disk);
        snprintf(options + used, sizeof(options) - used, "%s%s", index ? ":" : "", folder);
    }
    require(mount_at("/new", "overlay", "overlay", options), "mounting the root");
    move_mount_to("/changes", "/new/job/changes");
    move_mount_to("/proc", "/new/proc");
    move_mount_to("/sys", "/new/sys");
    move_mount_to("/dev", "/new/dev");
    require(chdir("/new") == 0 && mount(".", "/", NULL, MS_MOVE, NULL) == 0 && chroot(".") == 0,
            "entering the root");
}
