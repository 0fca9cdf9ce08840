/* SPDX-License-Identifier: MIT */
/* What requests do to contents and counters: the buffer, trims, errors and ageing. */
#include "rig.h"

#include <stdlib.h>
#include <string.h>

#define TEXTBOOK_UNITS 49152 /* 4 planes of 256 blocks of 64 pages, less 25% */

TEST(one_sequential_fill_has_an_amplification_of_1)
{
    ftl_drive *drive = rig_drive(" ");
    for (uint64_t unit = 0; unit < TEXTBOOK_UNITS; unit += 32)
        rig_do(drive, FTL_WRITE, unit, 32);
    CHECK_EQUAL(figure(drive, "flash.programs"), TEXTBOOK_UNITS);
    CHECK_EQUAL(figure(drive, "flash.erases"), 0);
    CHECK_EQUAL(figure(drive, "flash.write_amplification"), 1);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_MEDIA_BYTES_WRITTEN), 4 * KIB * TEXTBOOK_UNITS);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_USED_BYTES), 4 * KIB * TEXTBOOK_UNITS);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_FREE_BLOCKS), 256);
    ftl_drive_free(drive);
}

/* Units 0 and 1 have a channel each. Unit 2 waits 10 us for unit 0's. */
TEST(running_until_a_completion_takes_all_of_its_instant_and_no_more)
{
    ftl_drive *drive = rig_drive(" ");
    struct outcome outcomes[3] = {0};
    for (uint64_t unit = 0; unit < COUNT_OF(outcomes); unit++)
        rig_submit(drive, FTL_WRITE, unit, 1, 0, &outcomes[unit]);
    CHECK_EQUAL(ftl_run_until_completion(drive), 510 * US);
    CHECK(outcomes[0].is_done && outcomes[1].is_done && !outcomes[2].is_done);
    CHECK_EQUAL(ftl_run_until_completion(drive), 520 * US);
    CHECK(ftl_run_until_completion(drive) == FTL_NEVER);
    ftl_drive_free(drive);
}

TEST(a_buffer_absorbs_rewrites_unless_they_ask_for_fua)
{
    static const char *const sizes[] = {"4KiB", "1MiB"};
    for (uint32_t trial = 0; trial < 4; trial++) {
        ftl_drive *drive = rig_drive("buffer.size=%s", sizes[trial / 2]);
        ftl_request write = {
            .op = FTL_WRITE, .flags = trial % 2 ? FTL_FUA : 0, .size_bytes = 4 * KIB};
        for (int count = 0; count < 100; count++)
            rig_request(drive, write);
        rig_do(drive, FTL_FLUSH, 0, 0);
        CHECK_EQUAL(figure(drive, "flash.programs"), write.flags ? 100 : 1);
        ftl_drive_free(drive);
    }
}

TEST(padding_counts_in_write_amplification)
{
    ftl_drive *drive =
        rig_drive("nand.page_size=16KiB ftl.map_unit=4KiB buffer.size=1MiB ftl.allocation=F");
    for (uint64_t unit = 0; unit < 5; unit++)
        rig_do(drive, FTL_WRITE, unit * 100, 1);
    rig_do(drive, FTL_FLUSH, 0, 0);
    CHECK_EQUAL(figure(drive, "flash.write_amplification"), 8.0 / 5);
    ftl_drive_free(drive);
}

TEST(a_power_cut_loses_what_is_only_buffered_and_an_idle_drive_writes_it_out)
{
    ftl_drive *drive = rig_drive("buffer.size=1MiB");
    rig_write_byte(drive, 5, 1);
    ftl_run_until(drive, 1001 * MS);
    rig_write_byte(drive, 5, 2);
    ftl_run_until(drive, 2000 * MS);
    rig_recover(drive);
    CHECK_EQUAL(rig_byte_at(drive, 5), 1);
    ftl_drive_free(drive);
}

TEST(trimming_a_full_drive_reads_nothing_and_the_refill_copies_nothing)
{
    ftl_drive *drive = rig_drive(" ");
    rig_precondition(drive, "fill");
    rig_write_byte(drive, 9, 1);
    rig_do(drive, FTL_TRIM, 0, TEXTBOOK_UNITS);
    CHECK_EQUAL(figure(drive, "flash.programs"), 1 + 2); /* a bitmap covers 32,768 units */
    CHECK_EQUAL(rig_byte_at(drive, 9), 0);
    CHECK_EQUAL(figure(drive, "host.read.unmapped"), 1);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_USED_BYTES), 0);

    rig_do(drive, FTL_WRITE, 0, TEXTBOOK_UNITS);
    CHECK(figure(drive, "flash.erases") > 0);
    CHECK_EQUAL(figure(drive, "flash.reads"), 0);
    CHECK_EQUAL(figure(drive, "gc.moved_units"), 0);
    ftl_drive_free(drive);
}

TEST(trimming_what_was_never_written_costs_nothing)
{
    ftl_drive *drive = rig_drive("profile=default ftl.capacity=200GB media.data=none");
    rig_do(drive, FTL_FORMAT, 0, 0);
    CHECK_EQUAL(figure(drive, "flash.programs"), 0);
    ftl_drive_free(drive);
}

TEST(a_format_discards_everything_for_good)
{
    ftl_drive *drive = rig_drive("buffer.size=1MiB");
    rig_write_byte(drive, 40000, 1);
    rig_do(drive, FTL_FORMAT, 0, 0);
    rig_recover(drive);
    CHECK_EQUAL(rig_byte_at(drive, 40000), 0);
    CHECK_EQUAL(figure(drive, "host.trim.requests"), 0);
    ftl_drive_free(drive);
}

TEST(after_a_secure_erase_or_a_sanitize_a_drive_fills_as_a_new_one_does)
{
    static const char *const drives[] = {
        "nand.planes=2 nand.multi_plane=on gc.span=die ftl.block_choice=wear-aware",
        "ftl.scheme=dftl",
        "ftl.scheme=lsftl nand.partial_programs=3",
        "ftl.scheme=fmmu",
        "ftl.scheme=fast",
        "ftl.scheme=superblock",
        "ftl.scheme=zoned",
        "nand.bits_per_cell=3 nand.pages=63 slc.dynamic=on",
        "fdp.handles=2 media.data=none",
    };
    for (size_t index = 0; index < COUNT_OF(drives); index++) {
        enum { NEW, ERASED, OVERWRITTEN };
        double fill_ns[OVERWRITTEN + 1];
        for (int past = NEW; past <= OVERWRITTEN; past++) {
            ftl_drive *drive = rig_drive("nand.blocks=64 buffer.size=256KiB %s", drives[index]);
            if (past != NEW) {
                rig_precondition(drive, "steady");
                if (past == ERASED)
                    rig_request(drive, (ftl_request){.op = FTL_FORMAT, .flags = FTL_SECURE_ERASE});
                else
                    ftl_manage(drive, &(ftl_order){FTL_SANITIZE, .passes = 1});
                rig_drain(drive);
                CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_USED_BYTES), 0);
                CHECK(figure(drive, "wear.max") >= 1);
                ftl_reset_counters(drive);
            }
            for (uint64_t unit = 0; unit < 2048; unit += 32)
                rig_do(drive, FTL_WRITE, unit, 32);
            CHECK_EQUAL(figure(drive, "flash.erases"), 0);
            fill_ns[past] = figure(drive, "virtual_ns");
            CHECK_EQUAL(fill_ns[past], fill_ns[NEW]);
            ftl_drive_free(drive);
        }
    }
}

TEST(a_secure_erase_takes_its_erases_and_outlives_a_cut)
{
    ftl_drive *drive = rig_drive("nand.channels=1 nand.ways=1");
    rig_do(drive, FTL_WRITE, 0, 2 * 64);
    rig_write_byte(drive, 1000, 7); /* in a third block */
    ftl_request erase = {.op = FTL_FORMAT, .flags = FTL_SECURE_ERASE};
    CHECK_EQUAL(rig_request(drive, erase).latency_ns, 3 * (3 * MS));
    CHECK_EQUAL(figure(drive, "flash.erases"), 3);
    rig_recover(drive);
    CHECK_EQUAL(rig_byte_at(drive, 1000), 0);
    ftl_drive_free(drive);
}

TEST(an_aborted_request_counts_once_as_an_error_and_still_does_its_work)
{
    struct outcome aborted = {0}, other = {0};
    ftl_drive *drive = rig_drive("buffer.size=1MiB");
    rig_write_byte(drive, 0, 7);
    rig_submit(drive, FTL_FLUSH, 0, 0, rig_now(drive), &aborted);
    rig_submit(drive, FTL_FLUSH, 0, 0, rig_now(drive), &other);
    ftl_abort(drive, &aborted);
    ftl_abort(drive, &aborted);
    CHECK(figure(drive, "host.flush.errors") == 1 && figure(drive, "host.flush.aborted") == 1);
    rig_drain(drive);
    ftl_abort(drive, &other); /* too late */
    CHECK(aborted.status == FTL_ABORTED && other.is_done && other.status == FTL_OK);
    CHECK_EQUAL(rig_do(drive, FTL_FLUSH, 0, 0).status, FTL_OK);
    CHECK(figure(drive, "host.flush.errors") == 1 && figure(drive, "host.flush.requests") == 2);
    ftl_drive_free(drive);
}

TEST(bad_requests_are_refused_and_counted)
{
    static const struct {
        uint64_t offset, size;
        ftl_status status;
    } cases[] = {
        {4 * KIB * TEXTBOOK_UNITS, 512, FTL_OUT_OF_RANGE},
        {4 * KIB * TEXTBOOK_UNITS - 512, 1024, FTL_OUT_OF_RANGE},
        {UINT64_MAX - 511, 1024, FTL_OUT_OF_RANGE},
        {512, UINT64_MAX - 511, FTL_OUT_OF_RANGE},
        {0, 0, FTL_INVALID},
        {100, 512, FTL_INVALID},
    };
    ftl_drive *drive = rig_drive(" ");
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        ftl_request read = {.offset_bytes = cases[index].offset, .size_bytes = cases[index].size};
        CHECK_EQUAL(ftl_submit(drive, &read, 0), cases[index].status);
    }
    CHECK_EQUAL(figure(drive, "host.read.errors"), COUNT_OF(cases));
    CHECK_EQUAL(ftl_next_event(drive), FTL_NEVER);
    ftl_drive_free(drive);
}

TEST(contents_take_memory_only_if_kept_and_not_zero)
{
    for (int keeps = 0; keeps < 2; keeps++) {
        ftl_drive *drive = rig_drive("media.data=%s", keeps ? "keep" : "none");
        rig_precondition(drive, "fill");
        rig_write_byte(drive, 1, 0);
        rig_write_byte(drive, 2, 7);
        CHECK_EQUAL(drive->flash.contents.in_use, keeps);
        CHECK_EQUAL(rig_byte_at(drive, 2), 7 * keeps);
        ftl_drive_free(drive);
    }
}

static char *result_after_ageing(uint64_t seed, const char *settings)
{
    uint64_t random = 5;
    ftl_drive *drive = rig_drive_with(settings, seed, NULL, NULL);
    rig_precondition(drive, "steady");
    CHECK(figure(drive, "flash.programs") == 0 && figure(drive, "wear.max") > 0);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_MEDIA_BYTES_WRITTEN), 0);
    rig_random(drive, FTL_WRITE, 500, 4, &random);
    char *result = ftl_result(drive);
    ftl_drive_free(drive);
    return result;
}

TEST(every_scheme_reaches_steady_and_one_seed_gives_one_state)
{
    for (uint64_t scheme = 0; scheme_name(scheme); scheme++) {
        if (scheme_types[scheme]->zones)
            continue; /* it takes no random writes */
        char settings[100];
        snprintf(settings, sizeof settings, "nand.pages=16 nand.partial_programs=3 ftl.scheme=%s",
                 scheme_name(scheme));
        char *results[] = {result_after_ageing(1, settings), result_after_ageing(1, settings),
                           result_after_ageing(2, settings)};
        CHECK(strcmp(results[0], results[1]) == 0);
        CHECK(strcmp(strstr(results[0], "virtual_ns"), strstr(results[2], "virtual_ns")) != 0);
        for (size_t index = 0; index < COUNT_OF(results); index++)
            free(results[index]);
    }
}

TEST(placing_writes_each_empty_unit_once)
{
    ftl_drive *drive = rig_drive("nand.page_size=16KiB ftl.map_unit=4KiB");
    ftl_place(drive, 512, 8 * KIB);
    ftl_place(drive, 8 * KIB, 20 * KIB);
    CHECK_EQUAL(drive->ageing.placed_units, 7);
    CHECK_EQUAL(rig_do(drive, FTL_READ, 6, 1).latency_ns, 60 * US);
    CHECK_EQUAL(rig_do(drive, FTL_READ, 7, 1).latency_ns, 0);
    CHECK_EQUAL(figure(drive, "flash.programs"), 0);
    ftl_drive_free(drive);
}

TEST(percentiles_are_within_1_percent_at_every_scale)
{
    struct histogram *histogram = malloc(sizeof *histogram);
    for (uint64_t scale = 1; scale < UINT64_MAX / 100000; scale *= 7) {
        memset(histogram, 0, sizeof *histogram);
        for (uint64_t rank = 1; rank <= 10000; rank++)
            histogram_add(histogram, rank * scale);
        for (uint64_t rank = 1; rank <= 10000; rank += 49)
            CHECK_BETWEEN((double)histogram_percentile(histogram, rank * 100) /
                              (double)(rank * scale),
                          0.99, 1.01);
    }
    free(histogram);
}

/* Or GC could erase the flushed write, and a power cut would bring the one before it back. */
TEST(a_unit_stays_mapped_until_its_latest_trim_is_on_flash)
{
    ftl_drive *drive = rig_drive("buffer.size=64KiB");
    rig_write_byte(drive, 0, 1);
    rig_do(drive, FTL_TRIM, 0, 1);
    rig_write_byte(drive, 0, 2);
    struct outcome flush;
    rig_submit(drive, FTL_FLUSH, 0, 0, rig_now(drive), &flush);
    rig_submit(drive, FTL_TRIM, 0, 1, rig_now(drive) + US, NULL);
    ftl_run_until(drive, rig_now(drive) + 10 * MS);
    CHECK(flush.is_done);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_USED_BYTES), 4 * KIB);
    ftl_drive_free(drive);
}

TEST(allocated_bytes_follow_the_host_and_not_the_flash)
{
    ftl_drive *drive = rig_drive("buffer.size=1MiB");
    rig_do(drive, FTL_WRITE, 60, 32);
    rig_do(drive, FTL_WRITE, 60, 1);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_ALLOCATED_BYTES), 32 * 4 * KIB);
    rig_do(drive, FTL_TRIM, 0, 76);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_ALLOCATED_BYTES), 16 * 4 * KIB);
    rig_do(drive, FTL_FLUSH, 0, 0);
    rig_drain(drive);
    rig_recover(drive);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_ALLOCATED_BYTES), 16 * 4 * KIB);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_LOSSY_CUTS), 0);

    rig_do(drive, FTL_WRITE, 0, 1);
    rig_recover(drive);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_ALLOCATED_BYTES), 16 * 4 * KIB);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_LOSSY_CUTS), 1);
    CHECK_EQUAL(ftl_health(drive, FTL_HEALTH_PROTECTED_CUTS), 0);
    ftl_drive_free(drive);
}

/* 64 writes of 24 pages, all queued at once, rewrite 24 blocks in order. */
TEST(queued_writes_reach_the_scheme_in_order)
{
    static const char *const bottlenecks[] = {"buffer.size=64KiB", "host.link_rate=100MB/s",
                                              "buffer.size=64KiB host.link_rate=100MB/s"};
    for (size_t index = 0; index < COUNT_OF(bottlenecks); index++) {
        ftl_drive *drive = rig_drive("ftl.scheme=fast %s", bottlenecks[index]);
        rig_precondition(drive, "fill");
        for (uint64_t write = 0; write < 64; write++)
            rig_submit(drive, FTL_WRITE, write * 24, 24, 0, NULL);
        rig_drain(drive);
        CHECK_EQUAL(figure(drive, "merges.switch"), 24);
        CHECK_EQUAL(figure(drive, "merges.copied_pages"), 0);
        ftl_drive_free(drive);
    }
}

TEST(failed_requests_and_formats_are_inside_the_window)
{
    ftl_drive *drive = rig_drive("fault.unreadable_lba=0");
    rig_precondition(drive, "fill");
    CHECK_EQUAL(rig_do(drive, FTL_READ, 0, 1).status, FTL_UNREADABLE);
    CHECK_EQUAL(figure(drive, "virtual_ns"), 60 * US);
    CHECK_EQUAL(figure(drive, "utilisation.dies"), 0.25);
    uint64_t format_ns = rig_do(drive, FTL_FORMAT, 0, 0).latency_ns;
    CHECK(format_ns >= 510 * US);
    CHECK_EQUAL(figure(drive, "virtual_ns"), 60 * US + format_ns);
    ftl_drive_free(drive);
}

/* One die works throughout: for a write that completes, and for most of one that is cut. */
TEST(utilisation_counts_the_time_of_requests_that_a_cut_ended)
{
    ftl_drive *drive = rig_drive(" ");
    rig_do(drive, FTL_WRITE, 0, 1);
    rig_submit(drive, FTL_WRITE, 0, 1, rig_now(drive), NULL);
    ftl_run_until(drive, 1000 * US);
    rig_power_cycle(drive);
    CHECK_EQUAL(figure(drive, "utilisation.dies"), 0.25);
    ftl_drive_free(drive);
}

/* 1 MiB is 256 slots, so trims wait until they pass a quarter of that, whatever is held back. */
TEST(trims_are_logged_in_batches_without_any_hold)
{
    ftl_drive *drive = rig_drive("buffer.size=1MiB buffer.hold=0%%");
    rig_precondition(drive, "fill");
    for (uint64_t unit = 0; unit < 2 * 65; unit++) {
        rig_do(drive, FTL_TRIM, unit, 1);
        ftl_run_until(drive, rig_now(drive) + MS);
        CHECK_EQUAL(figure(drive, "flash.programs"), (unit + 1) / 65);
    }
    ftl_drive_free(drive);
}
