/* SPDX-License-Identifier: MIT */
/* Prints or resets a drive's counters, or arms a fault. Linked statically, it runs in any guest. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <glob.h>
#include <inttypes.h>
#include <linux/nvme_ioctl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "file_faults.h"
#include "guest-abi.h"

enum { ADMIN_GET_LOG_PAGE = 0x02, ADMIN_IDENTIFY = 0x06, CHUNK_BYTES = 4096 };
enum { IDENTIFY_CONTROLLER = 1, MODEL_OFFSET = 24, MAX_PAGE_BYTES = 1 << 24 };

static const char usage[] =
    "usage: ftl-stats [--json | --reset | --pause | --resume[=NS] | --phase NAME | --power-cut |\n"
    "                  --fault SPEC | --shelve TIME] [DEVICE]\n"
    "Prints the counters of an nvme-ftl drive (default: /dev/nvme0).\n"
    "  --json         nested as in result.json\n"
    "  --reset        starts them afresh; SMART and wear are not affected\n"
    "  --pause        leaves out what follows, until --resume\n"
    "  --resume[=NS]  counts again, after leaving out the next NS nanoseconds\n"
    "  --phase NAME   starts a phase, which gets figures of its own in the result\n"
    "  --join NAME    the same, unless that phase is the present one\n"
    "  --power-cut    cuts the machine's power instead, at once\n"
    "  --fault SPEC   arms a fault, such as error,op=write,file=/mnt/log; `clear` ends them all\n"
    "  --shelve TIME  makes the drive's data older at once, by a time such as 90d\n";

typedef struct Device {
    const char *path;
    int fd;
} Device;

typedef struct Counter {
    char name[sizeof(((FtlCountersEntry *)NULL)->name) + 1];
    char value[32];
    bool is_printed;
} Counter;

static _Noreturn void fail(const Device *device, const char *reason)
{
    fprintf(stderr, "ftl-stats: %s: %s\n", device->path, reason);
    exit(1);
}

static void *allocate(const Device *device, size_t size_bytes)
{
    void *memory = calloc(1, size_bytes + 1);

    if (!memory) {
        fail(device, strerror(errno));
    }
    return memory;
}

static void send_command(const Device *device, struct nvme_admin_cmd command)
{
    int status = ioctl(device->fd, NVME_IOCTL_ADMIN_CMD, &command);

    if (status < 0) {
        fail(device, errno == ENOTTY ? "not an NVMe device" : strerror(errno));
    }
    if (status > 0) {
        fail(device, "the drive refused the command");
    }
}

/* Our vendor-specific command may mean anything to another drive, so check before sending it. */
static void require_our_model(const Device *device)
{
    char identity[CHUNK_BYTES] = {0};

    send_command(device, (struct nvme_admin_cmd){.opcode = ADMIN_IDENTIFY,
                                                 .addr = (uintptr_t)identity,
                                                 .data_len = sizeof(identity),
                                                 .cdw10 = IDENTIFY_CONTROLLER});
    if (strncmp(identity + MODEL_OFFSET, "nvme-ftl ", strlen("nvme-ftl ")) != 0) {
        fail(device, "not an nvme-ftl drive");
    }
}

static void read_chunk(const Device *device, void *chunk, uint32_t offset_bytes)
{
    uint32_t last_dword = CHUNK_BYTES / sizeof(uint32_t) - 1;

    send_command(device, (struct nvme_admin_cmd){.opcode = ADMIN_GET_LOG_PAGE,
                                                 .nsid = UINT32_MAX,
                                                 .addr = (uintptr_t)chunk,
                                                 .data_len = CHUNK_BYTES,
                                                 .cdw10 = last_dword << 16 | FTL_LOG_COUNTERS,
                                                 .cdw12 = offset_bytes});
}

static void decode(const FtlCountersEntry *entry, Counter *counter)
{
    uint64_t bits = le64toh(entry->value);
    double real;

    memcpy(counter->name, entry->name, sizeof(entry->name));
    if (le32toh(entry->type) == FTL_COUNTER_INTEGER) {
        snprintf(counter->value, sizeof(counter->value), "%" PRIu64, bits);
        return;
    }
    memcpy(&real, &bits, sizeof(real));
    /* The fewest digits that give the same number back. */
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(counter->value, sizeof(counter->value), "%.*g", digits, real);
        if (strtod(counter->value, NULL) == real) {
            break;
        }
    }
}

static Counter *read_counters(const Device *device, size_t *count)
{
    char first_chunk[CHUNK_BYTES] = {0};
    FtlCountersHeader header;

    read_chunk(device, first_chunk, 0);
    memcpy(&header, first_chunk, sizeof(header));
    size_t header_bytes = le32toh(header.header_bytes);
    size_t entry_bytes = le32toh(header.entry_bytes);
    *count = le32toh(header.entry_count);
    size_t page_bytes = header_bytes + *count * entry_bytes;
    if (memcmp(header.magic, FTL_COUNTERS_MAGIC, sizeof(header.magic)) != 0 ||
        le32toh(header.version) != FTL_COUNTERS_VERSION || entry_bytes < sizeof(FtlCountersEntry) ||
        page_bytes > MAX_PAGE_BYTES) {
        fail(device, "this ftl-stats does not know the drive's log page; use the drive's own");
    }

    char *page = allocate(device, page_bytes + CHUNK_BYTES);
    memcpy(page, first_chunk, CHUNK_BYTES);
    for (uint32_t offset = CHUNK_BYTES; offset < page_bytes; offset += CHUNK_BYTES) {
        read_chunk(device, page + offset, offset);
    }
    Counter *counters = allocate(device, *count * sizeof(Counter));
    for (size_t i = 0; i < *count; i++) {
        FtlCountersEntry entry;
        memcpy(&entry, page + header_bytes + i * entry_bytes, sizeof(entry));
        decode(&entry, &counters[i]);
    }
    free(page);
    return counters;
}

/* Prints, as one object, the counters whose names start as the first `prefix_bytes` of [0] do. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as a name has dots */
static void print_object(Counter *counters, size_t count, size_t prefix_bytes, int indent)
{
    const char *separator = "";

    putchar('{');
    for (size_t i = 0; i < count; i++) {
        if (counters[i].is_printed ||
            strncmp(counters[i].name, counters[0].name, prefix_bytes) != 0) {
            continue;
        }
        const char *key = counters[i].name + prefix_bytes;
        size_t key_bytes = strcspn(key, ".");
        printf("%s\n%*s\"%.*s\": ", separator, indent + 2, "", (int)key_bytes, key);
        if (key[key_bytes] == '.') {
            print_object(&counters[i], count - i, prefix_bytes + key_bytes + 1, indent + 2);
        } else {
            fputs(counters[i].value, stdout);
            counters[i].is_printed = true;
        }
        separator = ",";
    }
    printf("\n%*s}", indent, "");
}

static void print_counters(const Device *device, bool as_json)
{
    size_t count;
    Counter *counters = read_counters(device, &count);

    if (as_json) {
        print_object(counters, count, 0, 0);
        putchar('\n');
    } else {
        for (size_t i = 0; i < count; i++) {
            printf("%-44s %20s\n", counters[i].name, counters[i].value);
        }
    }
    free(counters);
}

static void pause_counters(const Device *device, uint64_t length_ns)
{
    send_command(device, (struct nvme_admin_cmd){.opcode = FTL_ADMIN_PAUSE_COUNTERS,
                                                 .cdw10 = (uint32_t)length_ns,
                                                 .cdw11 = (uint32_t)(length_ns >> 32)});
}

/* Sends a text, and returns whether the drive took it. */
static bool offer(const Device *device, const char *flag, struct nvme_admin_cmd command)
{
    char refusal[FTL_PHASE_TEXT_BYTES] = {0};
    int status = ioctl(device->fd, NVME_IOCTL_ADMIN_CMD, &command);

    if (status < 0) {
        fail(device, strerror(errno));
    }
    if (status > 0) {
        send_command(device, (struct nvme_admin_cmd){.opcode = FTL_ADMIN_REFUSAL,
                                                     .addr = (uintptr_t)refusal,
                                                     .data_len = sizeof(refusal)});
        fprintf(stderr, "ftl-stats: %s: %s\n", flag, refusal);
    }
    return status == 0;
}

static bool offer_text(const Device *device, const char *flag, uint8_t opcode, const char *name,
                       uint32_t flags)
{
    char text[FTL_PHASE_TEXT_BYTES] = {0};

    snprintf(text, sizeof(text), "%s", name); /* one that is cut short is still too long */
    return offer(
        device, flag,
        (struct nvme_admin_cmd){
            .opcode = opcode, .addr = (uintptr_t)text, .data_len = sizeof(text), .cdw10 = flags});
}

/* Replaces the files' value only if it is `ours`, and so not the user's own. */
static void replace_setting(const char *pattern, const char *ours, const char *usual)
{
    glob_t found;

    if (glob(pattern, 0, NULL, &found) != 0) {
        return;
    }
    for (char **path = found.gl_pathv; *path; path++) {
        char value[32] = "";
        int fd = open(*path, O_RDWR | O_CLOEXEC);

        if (read(fd, value, sizeof(value) - 1) > 0 && strcmp(value, ours) == 0) {
            (void)!pwrite(fd, usual, strlen(usual), 0);
        }
        close(fd);
    }
    globfree(&found);
}

/* Our guest waits an hour for a command. To meet a stall as on hardware, it gets Linux's times. */
static bool arm_fault(const Device *device, const char *spec)
{
    replace_setting("/sys/block/nvme*/queue/io_timeout", "3600000\n", "30000");
    replace_setting("/sys/module/nvme_core/parameters/io_timeout", "3600\n", "30");
    replace_setting("/sys/module/nvme_core/parameters/admin_timeout", "3600\n", "60");
    return offer(device, "--fault",
                 (struct nvme_admin_cmd){.opcode = FTL_ADMIN_FAULT,
                                         .addr = (uintptr_t)spec,
                                         .data_len = FTL_FAULT_TEXT_BYTES});
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"reset", no_argument, NULL, 'r'},
                                            {"pause", no_argument, NULL, 'a'},
                                            {"resume", optional_argument, NULL, 'e'},
                                            {"phase", required_argument, NULL, 'f'},
                                            {"join", required_argument, NULL, 'o'},
                                            {"power-cut", no_argument, NULL, 'p'},
                                            {"fault", required_argument, NULL, 'u'},
                                            {"shelve", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *delay_ns = "0";
    const char *text = NULL;
    int action = 0;
    int option;

    while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
        action = action ? '?' : option;
        delay_ns = option == 'e' && optarg ? optarg : delay_ns;
        text = optarg;
    }
    if (action == 'h') {
        fputs(usage, stdout);
        return 0;
    }
    if (action == '?' || argc - optind > 1 || delay_ns[strspn(delay_ns, "0123456789")]) {
        fputs(usage, stderr);
        return 2;
    }

    Device device = {.path = optind < argc ? argv[optind] : "/dev/nvme0"};
    PlacedFault fault = {.drive = -1};
    char files_drive[32];

    if (action == 'u') {
        place_fault(&fault, text, optind < argc ? drive_number(device.path) : -1);
    }
    if (optind == argc && fault.drive >= 0) {
        snprintf(files_drive, sizeof(files_drive), "/dev/nvme%d", fault.drive);
        device.path = files_drive;
    }
    device.fd = open(device.path, O_RDONLY);
    if (device.fd < 0) {
        fail(&device, strerror(errno));
    }
    require_our_model(&device);
    if (action == 'u') {
        return arm_fault(&device, fault.spec) ? 0 : 2;
    }
    if (action == 'f' || action == 'o') {
        return offer_text(&device, "--phase", FTL_ADMIN_START_PHASE, text,
                          action == 'o' ? FTL_PHASE_MAY_JOIN : 0)
                   ? 0
                   : 2;
    }
    if (action == 's') {
        return offer_text(&device, "--shelve", FTL_ADMIN_SHELVE, text, 0) ? 0 : 2;
    }
    if (action == 'r') {
        send_command(&device, (struct nvme_admin_cmd){.opcode = FTL_ADMIN_RESET_COUNTERS});
    } else if (action == 'a') {
        pause_counters(&device, FTL_PAUSE_UNTIL_TOLD);
    } else if (action == 'e') {
        pause_counters(&device, strtoull(delay_ns, NULL, 10));
    } else if (action == 'p') {
        send_command(&device, (struct nvme_admin_cmd){.opcode = FTL_ADMIN_CUT_POWER,
                                                      .cdw10 = FTL_CUT_POWER_KEY});
    } else {
        print_counters(&device, action == 'j');
    }
    return fflush(stdout) == 0 ? 0 : 1;
}
