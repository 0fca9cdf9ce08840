/* SPDX-License-Identifier: MIT */
/*
 * host.atomic_write_size. Each write fills its sectors with its own number. After a cut, if a
 * sector has a write's number, no other sector of that write within the same atom may have an older
 * one.
 */
#include "rig.h"

#include <stdio.h>
#include <string.h>

enum { SECTOR = 512, ATOM_SECTORS = 4, SECTORS = 48, LONGEST = 10, MOST_REQUESTS = 24 };

struct change {
    ftl_op op;
    uint32_t first, end; /* sectors */
    uint8_t data[LONGEST * SECTOR];
};

static bool is_trimmed_later(const struct change *changes, uint32_t number, uint32_t count,
                             uint32_t sector)
{
    for (const struct change *later = changes + number + 1; later <= changes + count; later++) {
        if (later->op == FTL_TRIM && later->first <= sector && sector < later->end)
            return true;
    }
    return false;
}

static bool is_torn(const struct change *changes, uint32_t count, const uint8_t *found)
{
    for (size_t sector = 0; sector < SECTORS; sector++) {
        uint32_t number = found[sector * SECTOR];
        for (uint32_t other = changes[number].first; other < changes[number].end; other++) {
            uint32_t theirs = found[(size_t)other * SECTOR];
            if (other / ATOM_SECTORS == sector / ATOM_SECTORS && theirs < number &&
                (theirs || !is_trimmed_later(changes, number, count, other)))
                return true;
        }
    }
    return false;
}

static bool cut_tears_a_write(ftl_drive *drive, uint64_t *random)
{
    static struct change changes[MOST_REQUESTS + 1];
    static uint8_t found[SECTORS * SECTOR];
    uint32_t count = 1 + (uint32_t)random_below(random, MOST_REQUESTS);
    rig_request(drive, (ftl_request){FTL_WRITE, FTL_FUA, 0, sizeof found, NULL, NULL});
    for (uint32_t number = 1; number <= count; number++) {
        struct change *change = &changes[number];
        change->op = random_below(random, 8) ? FTL_WRITE : FTL_TRIM;
        change->first = (uint32_t)random_below(random, SECTORS - LONGEST);
        change->end = change->first + 1 +
                      (uint32_t)random_below(random, random_below(random, 2) ? LONGEST : 2);
        memset(change->data, (int)number, sizeof change->data);
        ftl_request request = {change->op,
                               random_below(random, 5) ? 0 : FTL_FUA,
                               (uint64_t)change->first * SECTOR,
                               (uint64_t)(change->end - change->first) * SECTOR,
                               change->data,
                               NULL};
        CHECK_EQUAL(ftl_submit(drive, &request, rig_now(drive) + random_below(random, 300 * US)),
                    FTL_OK);
    }
    ftl_run_until(drive, rig_now(drive) + random_below(random, 1500 * US));
    rig_recover(drive);
    rig_request(drive, (ftl_request){FTL_READ, 0, 0, sizeof found, found, NULL});
    return is_torn(changes, count, found);
}

static unsigned torn_cuts(const char *scheme, const char *more, uint64_t cuts)
{
    char settings[MAX_SETTINGS];
    ftl_error error;
    snprintf(settings, sizeof settings,
             "nand.blocks=24 nand.pages=8 nand.page_size=2KiB nand.partial_programs=3 "
             "ftl.spare=65%% ftl.scheme=%s %s",
             scheme, more);
    ftl_config *config = rig_config(settings, &error);
    if (!config) {
        CHECK(strstr(error.message, "ftl.map_unit") != NULL); /* a hybrid maps whole pages */
        return 0;
    }
    ftl_config_free(config);
    ftl_drive *drive = rig_drive("%s", settings);
    uint64_t random = cuts;
    unsigned torn = 0;
    while (cuts--)
        torn += cut_tears_a_write(drive, &random);
    ftl_drive_free(drive);
    return torn;
}

#define ATOMIC "host.atomic_write_size=2KiB "

TEST(no_scheme_tears_an_atomic_write)
{
    static const char *const drives[] = {
        ATOMIC "buffer.size=8KiB",
        ATOMIC "ftl.map_unit=512B",
        ATOMIC "ftl.map_unit=512B buffer.size=8KiB",
        ATOMIC "ftl.map_unit=1KiB",
        ATOMIC "ftl.map_unit=1KiB buffer.size=16KiB host.link_rate=20MB/s",
        ATOMIC "ftl.map_unit=1KiB buffer.size=4KiB buffer.protected=on",
    };
    for (const struct scheme_type *const *scheme = scheme_types; *scheme; scheme++) {
        if ((*scheme)->zones)
            continue; /* it takes no random writes */
        for (size_t index = 0; index < COUNT_OF(drives) && !(*scheme)->is_unphysical; index++)
            CHECK_EQUAL(torn_cuts((*scheme)->name, drives[index], effort(60, 3000)), 0);
    }
    CHECK_EQUAL(torn_cuts("page",
                          ATOMIC "ftl.map_unit=1KiB buffer.size=24KiB ftl.allocation=F "
                                 "nand.copy_back=off nand.partial_programs=0 nand.one_shot_pages=2",
                          effort(300, 10000)),
                0);
}

TEST(without_the_key_writes_are_torn)
{
    CHECK(torn_cuts("page", "ftl.map_unit=512B buffer.size=8KiB ftl.allocation=F", 100) > 0);
}

TEST(a_size_that_cannot_be_kept_is_refused)
{
    CHECK(strstr(rig_refusal("host.atomic_write_size=16KiB"), "buffer.protected=on") != NULL);
    CHECK(strstr(rig_refusal("host.atomic_write_size=3KiB"), "power of two") != NULL);
    CHECK(!*rig_refusal("host.atomic_write_size=16KiB buffer.size=8KiB buffer.protected=on"));
}
