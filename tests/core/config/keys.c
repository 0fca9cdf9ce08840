/* SPDX-License-Identifier: MIT */
/* Settings work or are refused, and a profile reads the same however it was saved. */
#include "rig.h"
#include "support/host_memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t resolved(const char *settings, const char *key)
{
    ftl_error error;
    ftl_config *config = rig_config(settings, &error);
    uint64_t value = config ? ftl_config_number(config, key) : UINT64_MAX;
    ftl_config_free(config);
    return value;
}

TEST(values_are_exact_in_every_unit)
{
    CHECK_EQUAL(resolved("nand.erase_time=1500.2us", "nand.erase_time"), 1500200);
    CHECK_EQUAL(resolved("NAND.Read_Time=0.08MS", "nand.read_time"), 80000);
    CHECK_EQUAL(resolved("nand.read_time=7\u00b5s", "nand.read_time"), 7000);
    CHECK_EQUAL(resolved("nand.oob_size=1.5KiB", "nand.oob_size"), 1536);
    CHECK_EQUAL(resolved("host.link_rate=15.76GB/s", "host.link_rate"), 15760000000);
    CHECK_EQUAL(resolved("host.lba_size=4096", "host.lba_size"), 4096);
    CHECK_EQUAL(resolved("nand.page_size=8KiB", "ftl.map_unit"), 8192);
    CHECK_EQUAL(resolved("", "capacity_bytes"), 192 << 20);
}

TEST(of_capacity_and_blocks_the_one_set_last_wins)
{
    CHECK_EQUAL(resolved("nand.blocks=100 ftl.capacity=384MiB", "nand.blocks"), 512);
    CHECK_EQUAL(resolved("ftl.capacity=384MiB nand.blocks=100", "capacity_bytes"), 75 << 20);
    CHECK_EQUAL(resolved("ftl.capacity=1GB", "capacity_bytes"), 244141 * 4096);
}

TEST(bad_settings_are_refused_with_the_key_and_the_remedy)
{
    static const char *const cases[][2] = {
        {"nand.chanels=4", "did you mean nand.channels?"},
        {"read_time=5us", "did you mean nand.read_time?"},
        {"nand.channels", "section.key=value"},
        {"nand.read_time=50", "nand.read_time: '50' has no unit"},
        {"nand.page_size=4k", "such as 512B, 4KiB"},
        {"ftl.spare=0.25", "a percentage"},
        {"ftl.spare=7,5%", "is not understood"},
        {"host.link_rate=6Gb/s", "a rate in bytes"},
        {"nand.read_time=0.5ns", "not a multiple of 1ns"},
        {"nand.ways=1.5", "not a multiple of 1"},
        {"gc.idle_blocks=500", "Lowering gc.idle_blocks (500)"},
        {"ftl.scheme=bast hybrid.log_blocks=900", "Lowering hybrid.log_blocks (900)"},
        {"nand.ways=-1", "a whole number"},
        {"nand.ways=", "a whole number"},
        {"nand.planes=0", "from 1 to 64"},
        {"nand.blocks=99999999999999999999", "out of range"},
        {"nand.read_time=18446744073709551617ns", "It must be from 0ns to 10s"},
        {"nand.read_time=99999999999999999999999s", "has more than 22 digits"},
        {"nand.multi_plane=maybe", "on or off"},
        {"ftl.scheme=paeg", "did you mean page?"},
        {"ftl.allocation=CWW", "different letters of C, W, D and P"},
        {"host.lba_size=1024", "512 or 4096"},
        {"nand.page_size=5000B", "multiple of host.lba_size"},
        {"ftl.map_unit=8KiB", "must divide nand.page_size"},
        {"buffer.size=1KiB", "at least a page"},
        {"nand.channels=1024 nand.ways=1024", "at most 65536"},
        {"ftl.capacity=100TB", "Lower ftl.capacity"},
        {"nand.blocks=2", "raise nand.blocks"},
        {"ftl.capacity=2MiB", "Set ftl.spare to at least"},
        {"gc.background_blocks=200", "too little room"},
        {"gc.foreground_blocks=3 gc.background_blocks=2", "at least gc.foreground_blocks"},
        {"gc.choices=4", "applies only with gc.policy=d-choices"},
        {"profile=textbok", "did you mean textbook?"},
        {"profile=/no/such.ini", "No such file"},
        {"profile=/", "Is a directory"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        CHECK_CONTAINS(rig_refusal(cases[index][0]), cases[index][1]);
}

/* 254 blocks may hold 64 live units each less one; that, less one more unit and the trim log's 2.
 */
TEST(the_least_spare_is_named_and_accepted)
{
    uint64_t units = 4 * (254 * 64 - 1) - 1 - 2;
    CHECK_EQUAL(resolved("ftl.spare=least", "capacity_bytes"), units * 4096);
    CHECK_CONTAINS(rig_refusal("ftl.spare=0%"), "at least 0.7905%");
    CHECK_EQUAL(resolved("ftl.spare=0.7905%", "capacity_bytes"), units * 4096);
    CHECK_CONTAINS(rig_refusal("ftl.spare=0.7904%"), "too little room");
}

/* 4 billion units at over 20 bytes each. */
TEST(a_drive_too_large_for_memory_starts_with_a_warning_and_cannot_be_filled)
{
    if (host_memory_bytes() > UINT64_C(70) << 30)
        return;
    ftl_error error;
    ftl_drive *drive = rig_drive("ftl.capacity=12TB nand.pages=4096");
    char *description = ftl_config_describe(&drive->config);
    CHECK_CONTAINS(description, "cannot be filled");
    free(description);
    CHECK(!ftl_precondition(drive, "fill", NULL, NULL, &error));
    CHECK_CONTAINS(error.message, "media.data=none");
    rig_write_byte(drive, 2000000000, 7);
    CHECK_EQUAL(rig_byte_at(drive, 2000000000), 7);
    ftl_drive_free(drive);
}

TEST(every_key_of_every_profile_reads_back_from_its_text)
{
    for (const struct builtin_profile *profile = builtin_profiles; profile->name; profile++) {
        ftl_error error;
        ftl_config *config = ftl_config_load(profile->name, &error);
        CHECK(config && ftl_config_resolve(config, false, &error));
        for (size_t index = 0; config && index < config->catalog.count; index++) {
            const struct option *option = &config->catalog.options[index];
            uint64_t value = option_get(option, &config->given);
            uint64_t again = ~value;
            struct value_text text = option_spell(option, &config->given);
            struct name_value name;
            CHECK(option->type == OPTION_NAME
                      ? option_parse_name(option, text.text, &name, &error) && name.digest == value
                      : option_parse(option, text.text, &again, &error) && again == value);
        }
        ftl_config_free(config);
    }
}

/* The read time that the text gives, or the error in `message`. */
static uint64_t read_time_in(const char *text, size_t size, const char **message)
{
    char settings[] = "profile=/tmp/nvme-ftl-profile-XXXXXX";
    char *path = strchr(settings, '/');
    int file = mkstemp(path);
    CHECK_EQUAL(write(file, text, size), size);
    close(file);
    *message = rig_refusal(settings);
    uint64_t value = resolved(settings, "nand.read_time");
    unlink(path);
    return value;
}

TEST(a_profile_reads_the_same_however_it_was_saved)
{
    static const char *const forms[] = {
        "[nand]\nways=1\nread_time = 80us\n",
        "\xef\xbb\xbf[nand]\r\nways=1\r\nread_time = 80us",
        "[nand]\rways=1\rread_time = 80us\r",
        "; title\n\n  [ NAND ]  \n\tways = 1\n\tRead_Time: 80 us # why\n",
        "nand.read_time = \"80\u00a0us\"\n",
        "[profile]\nbase = default\n[nand]\nread_time = 80us\n",
    };
    const char *message;
    for (size_t index = 0; index < COUNT_OF(forms); index++)
        CHECK_EQUAL(read_time_in(forms[index], strlen(forms[index]), &message), 80 * US);

    char wide[100] = "\xff\xfe";
    for (size_t index = 0; forms[0][index]; index++)
        wide[2 + 2 * index] = forms[0][index];
    CHECK_EQUAL(read_time_in(wide, 2 + 2 * strlen(forms[0]), &message), 80 * US);
}

TEST(a_bad_profile_is_refused_with_its_line)
{
    static const char *const cases[][2] = {
        {"[nand]\n\nread_time\n", ":3: expected [section] or key = value"},
        {"[nand]\r\nways=1\r\nways=2\r\n", ":3: nand.ways is already set on line 2"},
        {"[nadn]\nways=1\n", ":2: unknown key 'nadn.ways'; did you mean nand.ways?"},
        {"[nand]\nways=1\n[profile]\nbase=fast\n", ":4: profile.base must come before"},
        {"[ftl] scheme = dftl\n[buffer]\nsize = 1MiB\n", ":1: a key needs a line of its own"},
        {"[nand]\nways=1\n[ftl scheme: dftl]\n", ":3: a key needs a line of its own"},
        {"# nothing\n", "sets no key"},
    };
    const char *message;
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        read_time_in(cases[index][0], strlen(cases[index][0]), &message);
        CHECK_CONTAINS(message, cases[index][1]);
    }
    read_time_in("[nand]\0ways=1", 13, &message);
    CHECK_CONTAINS(message, "is not a profile");
}
