/* SPDX-License-Identifier: MIT */
/*
 * Contention and each cause of latency, worked out by hand on `textbook`. Unit u lives on channel
 * u % 2, way u / 2 % 2. A page takes 10 us on the bus, 50 us to read and 500 us to program.
 */
#include "rig.h"

#define OWN_READ [FTL_CAUSE_CELL] = 50, [FTL_CAUSE_BUS] = 10
#define OWN_WRITE [FTL_CAUSE_CELL] = 500, [FTL_CAUSE_BUS] = 10
#define LINK_OF_5_US "host.link_rate=819.2MB/s"

/* On a full drive: the outcome of a request that comes `delay_us` after one for unit 0. */
static struct outcome second_of(const char *settings, ftl_op first, ftl_op second, uint64_t unit,
                                uint64_t delay_us)
{
    struct outcome outcome;
    ftl_drive *drive = rig_drive("%s", settings);
    rig_precondition(drive, "fill");
    rig_submit(drive, first, 0, 1, 0, NULL);
    rig_submit(drive, second, unit, 1, delay_us * US, &outcome);
    rig_drain(drive);
    ftl_drive_free(drive);
    return outcome;
}

TEST(a_lone_write_takes_510_us_and_reading_it_back_60)
{
    ftl_drive *drive = rig_drive(" ");
    CHECK_CAUSES(rig_do(drive, FTL_WRITE, 7, 1), OWN_WRITE);
    CHECK_CAUSES(rig_do(drive, FTL_READ, 7, 1), OWN_READ);
    CHECK_EQUAL(figure(drive, "virtual_ns"), 570 * US);
    CHECK_EQUAL(figure(drive, "host.write.latency_ns.p50"), 510 * US);
    CHECK_EQUAL(figure(drive, "host.read.causes_ns.cell"), 50 * US);
    CHECK_EQUAL(figure(drive, "utilisation.dies"), 0.25);
    ftl_drive_free(drive);
}

TEST(a_read_time_of_80_us_makes_a_lone_read_90)
{
    CHECK_EQUAL(second_of("nand.read_time=80us", FTL_READ, FTL_READ, 1, 0).latency_ns, 90 * US);
}

TEST(channels_are_independent_and_ways_share_only_the_bus)
{
    CHECK_CAUSES(second_of("", FTL_WRITE, FTL_WRITE, 1, 0), OWN_WRITE);
    CHECK_CAUSES(second_of("", FTL_WRITE, FTL_WRITE, 2, 0), OWN_WRITE, [FTL_CAUSE_HOST_IO] = 10);
    CHECK_CAUSES(second_of("", FTL_READ, FTL_READ, 2, 4), OWN_READ, [FTL_CAUSE_HOST_IO] = 6);
}

TEST(the_channel_is_free_during_cell_time)
{
    CHECK_CAUSES(second_of("", FTL_WRITE, FTL_READ, 2, 10), OWN_READ);
    CHECK_CAUSES(second_of("", FTL_READ, FTL_WRITE, 2, 10), OWN_WRITE);
}

TEST(a_die_does_one_thing_at_a_time)
{
    CHECK_CAUSES(second_of("", FTL_WRITE, FTL_WRITE, 4, 0), OWN_WRITE, [FTL_CAUSE_HOST_IO] = 510);
    CHECK_CAUSES(second_of("", FTL_WRITE, FTL_READ, 4, 100), OWN_READ, [FTL_CAUSE_HOST_IO] = 410);
}

TEST(a_read_of_data_on_its_way_to_flash_is_served_from_ram)
{
    CHECK_CAUSES(second_of("", FTL_WRITE, FTL_READ, 0, 100), 0);
}

/* Each die programs four pages, and the second way of a channel starts one transfer late. */
TEST(a_lone_large_write_waits_behind_no_other_host_io)
{
    ftl_drive *drive = rig_drive(" ");
    CHECK_CAUSES(rig_do(drive, FTL_WRITE, 0, 16), [FTL_CAUSE_CELL] = 2000, [FTL_CAUSE_BUS] = 50);
    ftl_drive_free(drive);
}

TEST(requests_queue_for_controller_cores)
{
    CHECK_CAUSES(second_of("controller.command_time=5us", FTL_READ, FTL_READ, 1, 1),
                 OWN_READ, [FTL_CAUSE_CONTROLLER] = 4 + 5);
    CHECK_CAUSES(
        second_of("controller.command_time=5us controller.cores=2", FTL_READ, FTL_READ, 1, 1),
        OWN_READ, [FTL_CAUSE_CONTROLLER] = 5);
}

TEST(transfers_queue_for_their_direction_of_the_link)
{
    CHECK_CAUSES(second_of(LINK_OF_5_US, FTL_READ, FTL_READ, 1, 1),
                 OWN_READ, [FTL_CAUSE_LINK] = 4 + 5);
    CHECK_CAUSES(second_of(LINK_OF_5_US, FTL_READ, FTL_WRITE, 1, 62),
                 OWN_WRITE, [FTL_CAUSE_LINK] = 5);
    CHECK_CAUSES(second_of(LINK_OF_5_US " host.link_duplex=off", FTL_READ, FTL_WRITE, 1, 62),
                 OWN_WRITE, [FTL_CAUSE_LINK] = 3 + 5);
}

TEST(a_request_beyond_the_queue_depth_waits_outside)
{
    CHECK_CAUSES(second_of("host.queue_depth=1", FTL_WRITE, FTL_READ, 1, 10),
                 OWN_READ, [FTL_CAUSE_HOST_IO] = 500);
}

TEST(a_full_buffer_holds_a_write_until_a_program_ends)
{
    CHECK_CAUSES(second_of("buffer.size=8KiB", FTL_WRITE, FTL_WRITE, 1, 0), 0);
    CHECK_CAUSES(second_of("buffer.size=4KiB", FTL_WRITE, FTL_WRITE, 1, 0), [FTL_CAUSE_BUFFER] =
                                                                                510);
}

TEST(a_flush_waits_for_the_buffer)
{
    CHECK_CAUSES(second_of("buffer.size=1MiB", FTL_WRITE, FTL_FLUSH, 0, 30), [FTL_CAUSE_HOST_IO] =
                                                                                 510);
}

TEST(part_of_a_unit_is_read_modified_and_written)
{
    ftl_drive *drive = rig_drive(" ");
    ftl_request sector = {.op = FTL_WRITE, .offset_bytes = 512, .size_bytes = 512};
    CHECK_CAUSES(rig_request(drive, sector), OWN_WRITE);
    CHECK_CAUSES(rig_request(drive, sector), [FTL_CAUSE_CELL] = 550, [FTL_CAUSE_BUS] = 20);
    CHECK_EQUAL(figure(drive, "flash.write_amplification"), 8);
    ftl_drive_free(drive);
}

TEST(a_read_transfers_only_the_units_asked_for)
{
    ftl_drive *drive = rig_drive("nand.page_size=16KiB ftl.map_unit=4KiB");
    CHECK_CAUSES(rig_do(drive, FTL_WRITE, 0, 4), [FTL_CAUSE_CELL] = 500, [FTL_CAUSE_BUS] = 40);
    CHECK_CAUSES(rig_do(drive, FTL_READ, 1, 1), OWN_READ);
    CHECK_CAUSES(rig_do(drive, FTL_READ, 1, 3), [FTL_CAUSE_CELL] = 50, [FTL_CAUSE_BUS] = 30);
    CHECK_EQUAL(figure(drive, "flash.reads"), 2);
    ftl_drive_free(drive);
}

/*
 * One die with five blocks of four pages. Blocks 0 and 1 are left half valid and block 2 full, so
 * the next write opens block 3, leaves one free, and starts GC on block 0. From that write on:
 * its program ends at 510, GC's two reads at 630, GC's two programs at 1650, the erase at 4650.
 */
static ftl_drive *drive_about_to_collect(void)
{
    static const uint64_t units[] = {0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 4, 5};
    ftl_drive *drive =
        rig_drive("nand.channels=1 nand.ways=1 nand.blocks=5 nand.pages=4 ftl.spare=60%%");
    for (size_t index = 0; index < COUNT_OF(units); index++)
        rig_write_byte(drive, units[index], (uint8_t)(index + 1));
    return drive;
}

TEST(a_read_behind_an_erase_blames_gc)
{
    struct outcome read;
    ftl_drive *drive = drive_about_to_collect();
    uint64_t start_ns = rig_now(drive);
    rig_submit(drive, FTL_WRITE, 0, 1, start_ns, NULL);
    rig_submit(drive, FTL_READ, 7, 1, start_ns + 2000 * US, &read);
    rig_drain(drive);
    CHECK_CAUSES(read, OWN_READ, [FTL_CAUSE_GC] = 2650);
    ftl_drive_free(drive);
}

TEST(gc_does_not_bring_back_a_unit_that_the_host_rewrote_meanwhile)
{
    ftl_drive *drive = drive_about_to_collect();
    rig_write_byte(drive, 2, 99); /* GC's first step has already chosen the old copy */
    rig_drain(drive);
    CHECK_EQUAL(rig_byte_at(drive, 2), 99);
    CHECK_EQUAL(rig_byte_at(drive, 3), 4);
    CHECK_EQUAL(figure(drive, "gc.moved_units"), 4);
    ftl_drive_free(drive);
}

/*
 * Four writes fill block 3 by 2040, ahead of GC, and kill block 2. GC then ends its erase of block
 * 0 at 2040 + 120 + 1020 + 3000 = 6180, but has used a block, so it must erase block 2 as well.
 */
TEST(a_wait_for_space_blames_gc)
{
    struct outcome write;
    ftl_drive *drive = drive_about_to_collect();
    uint64_t start_ns = rig_now(drive);
    rig_submit(drive, FTL_WRITE, 0, 2, start_ns, NULL);
    rig_submit(drive, FTL_WRITE, 4, 2, start_ns, NULL);
    rig_submit(drive, FTL_WRITE, 7, 1, start_ns + 7000 * US, &write);
    rig_drain(drive);
    CHECK_CAUSES(write, OWN_WRITE, [FTL_CAUSE_GC] = 9180 - 7000);
    ftl_drive_free(drive);
}

TEST(gc_explains_the_rise_in_latency_at_queue_depth_1)
{
    static const char *const drives[] = {"", "profile=default ftl.capacity=512MiB ftl.spare=25%"};
    for (size_t index = 0; index < COUNT_OF(drives); index++) {
        uint64_t random = 1;
        ftl_drive *drive = rig_drive("%s", drives[index]);
        rig_precondition(drive, "fill");
        rig_random(drive, FTL_WRITE, 10000, 1, &random);
        double fresh_ns = figure(drive, "host.write.latency_ns.mean");
        CHECK_EQUAL(figure(drive, "host.write.causes_ns.gc"), 0);

        rig_random(drive, FTL_WRITE, 100000, 1, &random);
        ftl_reset_counters(drive);
        rig_random(drive, FTL_WRITE, 30000, 1, &random);
        double rise_ns = figure(drive, "host.write.latency_ns.mean") - fresh_ns;
        CHECK(rise_ns > fresh_ns / 4);
        CHECK_BETWEEN(figure(drive, "host.write.causes_ns.gc") / 30000 / rise_ns, 0.8, 1.3);
        ftl_drive_free(drive);
    }
}

/* The buffer's earlier pages are another request's, and a lone request's own are not. */
TEST(a_lone_write_with_fua_waits_behind_nobody)
{
    ftl_drive *drive = rig_drive("ftl.allocation=F buffer.size=1MiB buffer.hold=0%%");
    ftl_request write = {.op = FTL_WRITE, .flags = FTL_FUA, .size_bytes = 64 * KIB};
    CHECK_EQUAL(rig_request(drive, write).causes_ns[FTL_CAUSE_HOST_IO], 0);
    rig_do(drive, FTL_WRITE, 100, 16);
    CHECK(rig_request(drive, write).causes_ns[FTL_CAUSE_HOST_IO] >= 4 * (500 * US));
    ftl_drive_free(drive);
}
