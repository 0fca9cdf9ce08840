/* SPDX-License-Identifier: MIT */
/* Images keep a drive whole, whatever happens to the process, and bad ones are left untouched. */
#include "image/format.h"

#include "rig.h"
#include "support/fatal.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SMALL                                                                                      \
    "nand.blocks=24 nand.pages=8 nand.page_size=512B ftl.spare=60% nand.partial_programs=3"
#define UNITS 307
#define IMAGE scratch_path("drive.img")

static ftl_error error;

static ftl_drive *open_image(const char *settings, unsigned flags)
{
    return rig_open(settings, IMAGE, flags, &error);
}

static void write_all(ftl_drive *drive, uint8_t generation)
{
    for (uint64_t turn = 0; turn < drive->settings->host_units; turn++) {
        uint64_t unit = turn * 37 % drive->settings->host_units;
        rig_write_byte(drive, unit, (uint8_t)(unit + generation));
    }
}

/* The generation that every unit holds, or -1. */
static int generation_of(ftl_drive *drive)
{
    uint8_t generation = rig_byte_at(drive, 0);
    for (uint64_t unit = 0; unit < drive->settings->host_units; unit++) {
        if (rig_byte_at(drive, unit) != (uint8_t)(unit + generation))
            return -1;
    }
    return generation;
}

static void save_and_free(ftl_drive *drive)
{
    ENSURE(ftl_drive_save(drive, &error));
    ftl_drive_free(drive);
}

static void make_image(uint8_t generation)
{
    unlink(IMAGE);
    ftl_drive *drive = open_image(SMALL, 0);
    write_all(drive, generation);
    save_and_free(drive);
}

static int saved_generation(void)
{
    ftl_drive *drive = open_image(SMALL, FTL_IMAGE_THROW_AWAY);
    int generation = drive ? generation_of(drive) : -1;
    ftl_drive_free(drive);
    return generation;
}

static uint64_t file_hash(void)
{
    struct stat status;
    int fd = open(IMAGE, O_RDONLY);
    fstat(fd, &status);
    struct file_stream all = stream_open(fd, false, 0, (uint64_t)status.st_size);
    uint64_t hash = stream_close(&all);
    close(fd);
    return hash;
}

TEST(every_scheme_keeps_contents_wear_and_smart_across_runs)
{
    for (uint64_t index = 0; scheme_name(index); index++) {
        if (scheme_types[index]->zones)
            continue; /* it takes no random writes */
        char settings[200];
        snprintf(settings, sizeof settings, "%s buffer.size=8KiB ftl.scheme=%s", SMALL,
                 scheme_name(index));
        unlink(IMAGE);
        uint64_t erases = 0;
        for (uint8_t run = 0; run < 5; run++) {
            ftl_drive *drive = open_image(settings, 0);
            CHECK_EQUAL(ftl_drive_is_new(drive), run == 0);
            CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_HOST_WRITES), run * UNITS);
            CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_POWER_CYCLES), run + 1);
            CHECK_BETWEEN(ftl_health(drive, FTL_HEALTH_TOTAL_ERASES), erases,
                          erases + 1); /* for dirty map lines */
            CHECK(run == 0 || generation_of(drive) == run);
            write_all(drive, run + 1);
            CHECK(ftl_drive_save(drive, &error));
            erases = ftl_health(drive, FTL_HEALTH_TOTAL_ERASES);
            ftl_drive_free(drive);
        }
        CHECK(erases > 0);
    }
}

TEST(an_image_saved_after_a_cut_recovers_when_it_is_opened)
{
    make_image(1);
    ftl_drive *drive = open_image(SMALL " buffer.size=8KiB", 0);
    rig_write_byte(drive, 0, 99);
    CHECK(ftl_cut_power(drive, &error));
    save_and_free(drive);
    drive = open_image(SMALL, 0);
    CHECK(figure(drive, "recovery.ns") > 0 && ftl_health(drive, FTL_HEALTH_POWER_CUTS) == 1);
    CHECK_EQUAL(generation_of(drive), 1);
    ftl_drive_free(drive);
}

TEST(throw_away_runs_share_an_image_and_leave_it_alone)
{
    make_image(1);
    uint64_t hash = file_hash();
    ftl_drive *drives[] = {
        open_image(SMALL, FTL_IMAGE_THROW_AWAY),
        open_image(SMALL " nand.read_time=9us gc.policy=fifo", FTL_IMAGE_THROW_AWAY)};
    CHECK(!open_image(SMALL, 0));
    CHECK_CONTAINS(error.message, "is in use");
    for (uint8_t generation = 2; generation < 40; generation++)
        write_all(drives[generation % 2], generation);
    CHECK(generation_of(drives[0]) == 38 && generation_of(drives[1]) == 39);
    save_and_free(drives[0]);
    save_and_free(drives[1]);
    CHECK(file_hash() == hash);
}

static struct image_header saved_header(void)
{
    struct image_header header;
    int fd = open(IMAGE, O_RDONLY);
    CHECK(header_read(fd, &header, &error));
    close(fd);
    return header;
}

static void check_refused(const char *settings, const char *cause)
{
    uint64_t hash = file_hash();
    ftl_drive *drive = open_image(settings, 0);
    CHECK_CONTAINS(drive ? "" : error.message, cause);
    ftl_drive_free(drive);
    CHECK(file_hash() == hash);
}

static void flip_bits(uint64_t offset)
{
    uint8_t byte;
    int fd = open(IMAGE, O_RDWR);
    ENSURE(pread(fd, &byte, 1, (off_t)offset) == 1);
    byte ^= 2;
    ENSURE(pwrite(fd, &byte, 1, (off_t)offset) == 1);
    close(fd);
}

TEST(a_bad_image_is_refused_and_left_untouched)
{
    make_image(1);
    struct image_header header = saved_header();
    const struct {
        uint64_t offset;
        const char *cause;
    } flips[] = {{0, "not an nvme-ftl image"},
                 {17, "newer than this release"},
                 {20, "header fails its checksum"},
                 {header.state_offset + header.state_bytes / 2, "tables fail their checksum"},
                 {header.file_bytes - 1, "the contents at byte"}};
    for (size_t index = 0; index < COUNT_OF(flips); index++) {
        flip_bits(flips[index].offset);
        check_refused(SMALL, flips[index].cause);
        flip_bits(flips[index].offset);
    }
    check_refused(SMALL " nand.ways=4", "was made with nand.ways=2, and this drive has 4");
    check_refused(SMALL " ftl.scheme=bast", "was made with ftl.scheme=page");
    ftl_drive *drive = open_image(SMALL, 0);
    check_refused(SMALL, "is in use");
    CHECK(!ftl_precondition(drive, "fill", NULL, NULL, &error));
    CHECK_CONTAINS(error.message, "would overwrite");
    ftl_drive_free(drive);

    const uint64_t lengths[] = {header.file_bytes - 1, 100, 9, 0};
    for (size_t index = 0; index < COUNT_OF(lengths); index++) {
        CHECK(truncate(IMAGE, (off_t)lengths[index]) == 0);
        check_refused(SMALL, lengths[index] ? "is truncated" : "is empty");
    }
}

TEST(a_killed_process_leaves_the_last_saved_state)
{
    uint64_t random = 1;
    unsigned advances = 0;
    make_image(1);
    for (int before = 1, kills = 0; kills < (int)effort(25, 100); kills++) {
        fflush(NULL);
        pid_t child = fork();
        if (child == 0) {
            ftl_drive *drive = open_image(SMALL, 0);
            for (int generation = before + 1;; generation++) {
                write_all(drive, (uint8_t)generation);
                ENSURE(ftl_drive_save(drive, &error));
            }
        }
        usleep((useconds_t)random_below(&random, advances > 3 ? 30000 : 300000));
        kill(child, SIGKILL);
        int status;
        CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status) &&
              WTERMSIG(status) == SIGKILL);
        int after = saved_generation();
        CHECK(after >= 0);
        advances += after != before;
        before = after;
    }
    CHECK(advances > 0);
}

static void check_in_child(bool (*action)(void))
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        _Exit(action() ? 0 : 1);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static bool save_to_a_full_disk(void)
{
    struct stat status;
    stat(IMAGE, &status);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)status.st_size + 5000, RLIM_INFINITY});
    ftl_drive *drive = open_image(SMALL, 0);
    write_all(drive, 2);
    return !ftl_drive_save(drive, &error) && strstr(error.message, "cannot save the image");
}

TEST(a_full_disk_leaves_the_last_saved_state)
{
    make_image(1);
    check_in_child(save_to_a_full_disk);
    CHECK_EQUAL(saved_generation(), 1);
    ftl_drive_free(open_image(SMALL, 0)); /* gives the room back */
    struct stat status;
    CHECK(stat(IMAGE, &status) == 0 && (uint64_t)status.st_size == saved_header().file_bytes);
}

/* As a container's default profile does. */
static bool work_without_io_uring(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules});
    ftl_drive *drive = open_image(SMALL, 0);
    bool is_read = generation_of(drive) == 1;
    write_all(drive, 2);
    return is_read && ftl_drive_save(drive, &error) && ftl_drive_note(drive) &&
           strstr(ftl_drive_note(drive), "plain reads and writes");
}

TEST(plain_reads_and_writes_stand_in_for_io_uring_and_say_so)
{
    make_image(1);
    check_in_child(work_without_io_uring);
    CHECK_EQUAL(saved_generation(), 2);
}

static char *result_after_steady(const char *scheme, const char *folder)
{
    uint64_t random = 1;
    ftl_drive *drive = rig_drive(
        "ftl.capacity=512MiB nand.page_size=512B ftl.spare=60%% media.data=none ftl.scheme=%s",
        scheme);
    CHECK(ftl_precondition_cached(drive, "steady", folder, NULL, NULL, &error));
    rig_random(drive, FTL_WRITE, 20000, 8, &random);
    CHECK(figure(drive, "flash.erases") > 0);
    char *result = ftl_result(drive);
    ftl_drive_free(drive);
    return result;
}

TEST(a_cached_steady_state_gives_the_same_result)
{
    static const char *const schemes[] = {"page", "dftl", "superblock"};
    for (size_t index = 0; index < COUNT_OF(schemes) && (index == 0 || effort(false, true));
         index++) {
        char *folder = strdup(scratch_path(schemes[index]));
        mkdir(folder, S_IRWXU);
        char *aged = result_after_steady(schemes[index], folder);
        char *cached = result_after_steady(schemes[index], folder);
        CHECK(strcmp(aged, cached) == 0);
        glob_t files;
        char pattern[PATH_MAX];
        snprintf(pattern, sizeof pattern, "%s/*", folder);
        CHECK(glob(pattern, 0, NULL, &files) == 0 && files.gl_pathc == 1);
        globfree(&files);
        free(aged);
        free(cached);
        free(folder);
    }
}

static void count_unfilled(void *count, const ftl_placement_event *event)
{
    *(unsigned *)count += event->kind == FTL_UNIT_NOT_FILLED;
}

/* Returns its details. One reclaim unit is begun and left, which is one event. */
static char *watch_through_steady(const char *folder, bool is_damaged)
{
    unsigned unfilled = 0;
    ftl_drive *drive = rig_drive("ftl.capacity=512MiB nand.page_size=512B ftl.spare=60%% "
                                 "media.data=none gc.span=drive fdp.handles=1");
    ftl_watch_placement(drive, count_unfilled, &unfilled);
    ftl_observe(drive, 0, FTL_NEVER);
    CHECK(ftl_precondition_cached(drive, "steady", folder, NULL, NULL, &error));
    CHECK_EQUAL(ftl_drive_note(drive) != NULL, is_damaged);
    ftl_request next_unit = {.op = FTL_FLUSH, .flags = FTL_NEXT_UNIT};
    rig_request(drive, next_unit);
    unfilled = 0;
    rig_do(drive, FTL_WRITE, 0, 1);
    rig_request(drive, next_unit);
    CHECK_EQUAL(unfilled, 1);
    char *details = ftl_details(drive);
    CHECK_CONTAINS(details, "\"program\"");
    ftl_drive_free(drive);
    return details;
}

TEST(a_damaged_steady_state_leaves_the_drive_watched_and_observed)
{
    char folder[PATH_MAX], pattern[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", scratch_path("damaged"));
    snprintf(pattern, sizeof pattern, "%s", scratch_path("damaged/*"));
    mkdir(folder, S_IRWXU);
    char *aged = watch_through_steady(folder, false);
    glob_t files;
    CHECK(glob(pattern, 0, NULL, &files) == 0 && truncate(files.gl_pathv[0], 0) == 0);
    globfree(&files);
    char *aged_again = watch_through_steady(folder, true);
    CHECK(strcmp(aged, aged_again) == 0);
    free(aged);
    free(aged_again);
}

/* The tables are mapped, and not read. So what shows the damage is the file's time of change. */
TEST(a_change_to_a_cached_states_tables_is_found_and_a_copy_is_not_taken_for_one)
{
    char folder[PATH_MAX], pattern[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", scratch_path("changed"));
    snprintf(pattern, sizeof pattern, "%s", scratch_path("changed/*"));
    mkdir(folder, S_IRWXU);
    for (int run = 0; run < 3; run++) {
        ftl_drive *drive = rig_drive("ftl.capacity=512MiB nand.page_size=512B ftl.spare=60%% "
                                     "ftl.allocation=F age.steady=built");
        CHECK(ftl_precondition_cached(drive, "steady", folder, NULL, NULL, &error));
        CHECK_EQUAL(ftl_drive_note(drive) != NULL, run == 2);
        ftl_drive_free(drive);
        glob_t files;
        CHECK(glob(pattern, 0, NULL, &files) == 0);
        int fd = open(files.gl_pathv[0], O_RDWR);
        off_t in_l2p = lseek(fd, 0, SEEK_END) - 100000;
        CHECK(run == 0 ? futimens(fd, NULL) == 0 : pwrite(fd, "damage", 6, in_l2p) == 6);
        close(fd);
        globfree(&files);
    }
}

#define ENDURANCE SMALL " nand.bits_per_cell=2 slc.blocks=2 slc.endurance="

TEST(an_image_carries_the_keys_of_its_last_run)
{
    static const char *const endurances[] = {"20", "7", "20"};
    unlink(IMAGE);
    for (uint8_t run = 0; run < (uint8_t)COUNT_OF(endurances); run++) {
        char settings[200];
        snprintf(settings, sizeof settings, "%s%s", ENDURANCE, endurances[run]);
        ftl_drive *drive = open_image(settings, 0);
        CHECK(run == 0 || generation_of(drive) == run);
        write_all(drive, run + 1);
        save_and_free(drive);
        ftl_config *stored = ftl_config_load_image(IMAGE, &error);
        CHECK(ftl_config_resolve(stored, false, &error));
        CHECK_EQUAL(ftl_config_number(stored, "slc.endurance"), run == 1 ? 7 : 20);
        ftl_config_free(stored);
    }
}

/* As a later release would, with five bytes in it. */
static void append_section(struct section_header section)
{
    struct image_header header = saved_header();
    int fd = open(IMAGE, O_RDWR);
    ENSURE(pwrite(fd, &section, sizeof section,
                  (off_t)(header.state_offset + header.state_bytes)) == sizeof section);
    header.state_bytes += sizeof section + 5;
    struct file_stream state = stream_open(fd, false, header.state_offset, header.state_bytes);
    header.state_checksum = stream_close(&state);
    ENSURE(header_commit(fd, &header) == 0);
    close(fd);
}

TEST(an_unknown_section_is_passed_over_if_optional_and_otherwise_refused_by_name)
{
    static const struct {
        struct section_header section;
        const char *cause;
    } cases[] = {
        {{"hints", SECTION_IS_OPTIONAL, 5}, NULL},
        {{"zones", 0, 5}, "needs a newer release of nvme-ftl: it has a section 'zones'"},
        {{"totals", 0, 5}, "not in their places"},
        {{"hints", SECTION_IS_OPTIONAL, 6}, "not in their places"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        unlink(IMAGE);
        ftl_drive *drive = open_image(ENDURANCE "7", 0);
        write_all(drive, 1);
        save_and_free(drive);
        append_section(cases[index].section);
        if (cases[index].cause) {
            check_refused(ENDURANCE "7", cases[index].cause);
            continue;
        }
        drive = open_image(ENDURANCE "7", 0);
        CHECK_EQUAL(generation_of(drive), 1);
        ftl_drive_free(drive);
    }
}

/* Each sample holds generation 3, written in turn with 1 and 2. One was shut down, and one cut. */
TEST(images_of_every_released_format_open)
{
    static const char *const samples[] = {"format-1-lsftl.img", "format-1-fast.img",
                                          "format-1-page-cut.img", "format-2-slc.img"};
    for (size_t index = 0; index < COUNT_OF(samples); index++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", IMAGE_SAMPLES, samples[index]);
        ftl_config *config = ftl_config_load(path, &error);
        CHECK(config && ftl_config_resolve(config, false, &error));
        ftl_drive *drive = rig_open_config(config, path, FTL_IMAGE_THROW_AWAY, &error);
        CHECK(generation_of(drive) == 3 &&
              ftl_health(drive, FTL_HEALTH_HOST_WRITES) == 3 * drive->settings->host_units);
        CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_POWER_CUTS),
                    strstr(samples[index], "cut") != NULL);
        write_all(drive, 4);
        CHECK_EQUAL(generation_of(drive), 4);
        ftl_drive_free(drive);
    }
}
