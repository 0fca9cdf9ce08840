/* SPDX-License-Identifier: MIT */
#include "workload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "values.h"

#define MOST_IODEPTH (UINT64_C(1) << 20)

/* Each row: our name for a word, fio's, and fio's alias for it. */
#define WORDS(X)                                                                                   \
    X(RW, "rw", "readwrite")                                                                       \
    X(RWMIXREAD, "rwmixread", NULL)                                                                \
    X(RWMIXWRITE, "rwmixwrite", NULL)                                                              \
    X(BS, "bs", "blocksize")                                                                       \
    X(BSSPLIT, "bssplit", NULL)                                                                    \
    X(BLOCKALIGN, "blockalign", "ba")                                                              \
    X(OFFSET, "offset", NULL)                                                                      \
    X(SIZE, "size", NULL)                                                                          \
    X(RANDOM_DISTRIBUTION, "random_distribution", NULL)                                            \
    X(NORANDOMMAP, "norandommap", NULL)                                                            \
    X(RANDSEED, "randseed", NULL)                                                                  \
    X(NUMBER_IOS, "number_ios", NULL)                                                              \
    X(IO_SIZE, "io_size", "io_limit")                                                              \
    X(RUNTIME, "runtime", NULL)                                                                    \
    X(TIME_BASED, "time_based", NULL)                                                              \
    X(IODEPTH, "iodepth", NULL)                                                                    \
    X(RATE_IOPS, "rate_iops", NULL)                                                                \
    X(RATE_PROCESS, "rate_process", NULL)                                                          \
    X(FSYNC, "fsync", "fdatasync")                                                                 \
    X(SYNC, "sync", NULL)                                                                          \
    X(DIRECT, "direct", NULL)

#define AS_ID(id, name, alias) id,
#define AS_NAMES(id, name, alias) {name, alias},
enum { WORDS(AS_ID) WORD_COUNT };
static const char *const spellings[WORD_COUNT][2] = {WORDS(AS_NAMES)};

static const struct pattern {
    const char *name;
    double read_share;
    ftl_op other_op;
    bool is_random;
} patterns[] = {
    {"read", 1, FTL_WRITE, false},        {"write", 0, FTL_WRITE, false},
    {"trim", 0, FTL_TRIM, false},         {"rw", 0.5, FTL_WRITE, false},
    {"readwrite", 0.5, FTL_WRITE, false}, {"randread", 1, FTL_WRITE, true},
    {"randwrite", 0, FTL_WRITE, true},    {"randtrim", 0, FTL_TRIM, true},
    {"randrw", 0.5, FTL_WRITE, true},
};

static size_t word_index(setting word)
{
    phrase known = {""};

    for (size_t i = 0; i < WORD_COUNT; i++) {
        if (!strcasecmp(word.name, spellings[i][0]) ||
            (spellings[i][1] && !strcasecmp(word.name, spellings[i][1])))
            return i;
        phrase_list(&known, spellings[i][0]);
    }
    refuse_setting(word, "unknown word. The words are %s", known.text);
}

/* Cuts `text` up in place. A word that is not given keeps a NULL name; a later one wins. */
static void split_words(char *text, setting *given)
{
    const char *separators = ", \t\r\n";
    char *rest;

    for (char *name = strtok_r(text, separators, &rest); name;
         name = strtok_r(NULL, separators, &rest)) {
        char *value = name + strcspn(name, "=");
        if (*value)
            *value++ = '\0';
        setting word = {name + strspn(name, "-"), value};
        given[word_index(word)] = word;
    }
}

static uint64_t positive(setting word, uint64_t value)
{
    if (!value)
        refuse_setting(word, "must be more than 0");
    return value;
}

static uint64_t count_or(setting word, uint64_t otherwise)
{
    return word.name ? positive(word, value_amount(word)) : otherwise;
}

static void refuse_if_given(setting word, const char *why)
{
    if (word.name)
        refuse_setting(word, "%s", why);
}

static void choose_pattern(workload *load, const setting *given)
{
    const struct pattern *pattern = patterns;
    phrase known = {""};

    if (!given[RW].name)
        refuse("--workload: say what to do, as in rw=randwrite,bs=4k,iodepth=32,number_ios=100000");
    for (; strcasecmp(given[RW].value, pattern->name) != 0; pattern++) {
        phrase_list(&known, pattern->name);
        if (pattern + 1 == patterns + COUNT_OF(patterns))
            refuse_setting(given[RW], "expected one of %s", known.text);
    }
    load->is_random = pattern->is_random;
    load->read_share = pattern->read_share;
    load->other_op = pattern->other_op;

    setting mix = given[RWMIXREAD].name ? given[RWMIXREAD] : given[RWMIXWRITE];
    if (given[RWMIXREAD].name)
        refuse_if_given(given[RWMIXWRITE], "give rwmixread or rwmixwrite, not both");
    if (mix.name) {
        load->read_share =
            given[RWMIXREAD].name ? value_percentage(mix) : 1 - value_percentage(mix);
        if (pattern->read_share != 0.5 && load->read_share != pattern->read_share)
            refuse_setting(mix, "needs rw=rw or rw=randrw");
    }
    if (given[RANDOM_DISTRIBUTION].name)
        load->addresses = value_distribution(given[RANDOM_DISTRIBUTION]);
    if (!load->is_random && load->addresses.kind != UNIFORM)
        refuse_setting(given[RANDOM_DISTRIBUTION], "needs a random rw, such as randwrite");
    if (given[NORANDOMMAP].name && !value_switch(given[NORANDOMMAP]))
        refuse_setting(given[NORANDOMMAP], "addresses are always drawn independently");
    if (given[DIRECT].name && !value_switch(given[DIRECT]))
        refuse_setting(given[DIRECT], "there is no page cache without a guest");
    load->writes_per_flush = given[FSYNC].name ? value_amount(given[FSYNC]) : 0;
    load->fua = given[SYNC].name && value_switch(given[SYNC]);
    if (load->other_op == FTL_TRIM && (load->writes_per_flush || load->fua))
        report_warning("--workload: as in fio, fsync and sync do nothing to trims");
}

static uint64_t aligned(setting word, uint64_t bytes, uint64_t lba_bytes)
{
    if (bytes % lba_bytes)
        refuse_setting(word, "%" PRIu64 " is not a multiple of host.lba_size, %" PRIu64, bytes,
                       lba_bytes);
    return bytes;
}

static setting sizes_word(const setting *given)
{
    if (given[BSSPLIT].name)
        return given[BSSPLIT];
    return given[BS].name ? given[BS] : (setting){"bs", "4k"};
}

static void choose_sizes(workload *load, const setting *given, uint64_t lba)
{
    setting word = sizes_word(given);

    if (given[BSSPLIT].name) {
        refuse_if_given(given[BS], "give bs or bssplit, not both");
        load->sizes = value_size_split(word);
    } else {
        load->sizes = (split){1, {{1, (double)value_amount(word)}}};
    }
    load->smallest_bytes = UINT64_MAX;
    for (size_t i = 0; i < load->sizes.count; i++) {
        uint64_t bytes = aligned(word, positive(word, (uint64_t)load->sizes.shares[i].value), lba);
        if (bytes > FTL_MAX_TRANSFER_BYTES && load->other_op != FTL_TRIM)
            refuse_setting(word, "the limit is %s", size_at_least(FTL_MAX_TRANSFER_BYTES).text);
        if (bytes < load->smallest_bytes)
            load->smallest_bytes = bytes;
    }
    if (!load->is_random)
        refuse_if_given(given[BLOCKALIGN], "needs a random rw, such as randwrite");
    load->alignment_bytes =
        aligned(given[BLOCKALIGN], count_or(given[BLOCKALIGN], load->smallest_bytes), lba);
}

static void choose_region(workload *load, const setting *given, uint64_t capacity, uint64_t lba)
{
    setting offset = given[OFFSET], size = given[SIZE];
    uint64_t asked_bytes = offset.name ? value_amount_of(offset, capacity) : 0;
    uint64_t block_bytes = offset.name && strchr(offset.value, '%') ? load->smallest_bytes : 1;

    load->offset_bytes = (asked_bytes + block_bytes - 1) / block_bytes * block_bytes;
    if (aligned(offset, load->offset_bytes, lba) >= capacity)
        refuse_setting(offset, "the drive ends at %" PRIu64 " bytes", capacity);
    load->size_bytes = size.name ? value_amount_of(size, capacity) : capacity - asked_bytes;
    if (asked_bytes + load->size_bytes > capacity)
        refuse_setting(size,
                       "needs a capacity of %s, and the drive has %" PRIu64 " bytes. Raise "
                       "ftl.capacity; or, to write the drive several times over, use io_size",
                       size_at_least(load->offset_bytes + load->size_bytes).text, capacity);
    if (load->size_bytes > capacity - load->offset_bytes) /* by the rounding alone */
        load->size_bytes = capacity - load->offset_bytes;
    for (size_t i = 0; i < load->sizes.count; i++)
        if (load->sizes.shares[i].value > (double)load->size_bytes)
            refuse_setting(sizes_word(given), "larger than the region, of %" PRIu64 " bytes",
                           load->size_bytes);
}

static void choose_length(workload *load, const setting *given)
{
    bool time_based = given[TIME_BASED].name && value_switch(given[TIME_BASED]);

    if (given[RUNTIME].name)
        load->runtime_ns = positive(given[RUNTIME], value_duration_ns(given[RUNTIME]));
    else if (time_based)
        refuse_setting(given[TIME_BASED], "needs a runtime");
    load->most_requests = count_or(given[NUMBER_IOS], UNLIMITED);
    if (given[IO_SIZE].name)
        load->most_bytes =
            positive(given[IO_SIZE], value_amount_of(given[IO_SIZE], load->size_bytes));
    else
        load->most_bytes = given[NUMBER_IOS].name ? UNLIMITED : load->size_bytes;
    if (time_based)
        load->most_bytes = UNLIMITED;
}

static void choose_pace(workload *load, const setting *given, uint64_t queue_depth)
{
    setting process = given[RATE_PROCESS];

    if (queue_depth) {
        refuse_if_given(given[IODEPTH], "give iodepth or --queue-depth, not both");
        refuse_if_given(given[RATE_IOPS], "--queue-depth ignores arrival times; use iodepth");
    }
    load->rate_iops = count_or(given[RATE_IOPS], 0);
    load->iodepth = count_or(given[IODEPTH], queue_depth ? queue_depth : !load->rate_iops);
    if (given[IODEPTH].name && load->iodepth > MOST_IODEPTH)
        refuse_setting(given[IODEPTH], "the limit is %" PRIu64, MOST_IODEPTH);
    if (!process.name)
        return;
    load->poisson = !strcasecmp(process.value, "poisson");
    if (!load->poisson && strcasecmp(process.value, "linear") != 0)
        refuse_setting(process, "expected linear or poisson");
    if (!load->rate_iops)
        refuse_setting(process, "needs rate_iops");
}

workload workload_parse(const char *text, const setup *drive, uint64_t queue_depth)
{
    uint64_t lba_bytes = ftl_config_number(drive->config, "host.lba_size");
    char *words = allocated(strdup(text));
    setting given[WORD_COUNT] = {0};
    workload load = {0};

    split_words(words, given);
    choose_pattern(&load, given);
    choose_sizes(&load, given, lba_bytes);
    choose_region(&load, given, ftl_config_number(drive->config, "capacity_bytes"), lba_bytes);
    choose_length(&load, given);
    choose_pace(&load, given, queue_depth);
    load.seed = given[RANDSEED].name ? value_amount(given[RANDSEED]) : drive->seed;
    free(words);
    return load;
}
