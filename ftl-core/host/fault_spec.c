/* SPDX-License-Identifier: MIT */
#include "host/fault_spec.h"

#include "host/host.h"
#include "support/messages.h"
#include "support/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_DELAY_NS (86400 * NS_PER_SECOND)
#define MOST_FACTOR 1000000

enum { READS = 1 << FTL_READ, WRITES = 1 << FTL_WRITE, TRIMS = 1 << FTL_TRIM };
enum { FLUSHES = 1 << FTL_FLUSH, ALL_OPS = READS | WRITES | TRIMS | FLUSHES };

enum word {
    OP,
    NTH,
    AT,
    COUNT,
    FOR,
    RATE,
    OFFSET,
    SIZE,
    PATH,
    RANGES,
    RETRY,
    DELAY,
    FACTOR,
    TO,
    DIE,
    NSID
};

#define HAS(word) (1U << (word))
#define WHERE (HAS(OFFSET) | HAS(SIZE) | HAS(PATH) | HAS(RANGES))
#define ONCE (HAS(OP) | HAS(NTH) | HAS(AT) | HAS(NSID) | WHERE)
#define REPEATS (HAS(COUNT) | HAS(FOR) | HAS(RATE))

static const struct kind {
    const char *name;
    unsigned ops, words;
} kinds[] = {
    [FAULT_ERROR] = {"error", ALL_OPS, ONCE | REPEATS | HAS(RETRY)},
    [FAULT_UNREADABLE] = {"unreadable", READS | WRITES, ONCE | REPEATS},
    [FAULT_CORRUPT] = {"corrupt", READS | WRITES, ONCE | REPEATS},
    [FAULT_LOST] = {"lost", WRITES, ONCE | REPEATS},
    [FAULT_MISDIRECTED] = {"misdirected", WRITES, ONCE | REPEATS | HAS(TO)},
    [FAULT_LYING_FLUSH] = {"lying-flush", WRITES | FLUSHES, ONCE | REPEATS},
    [FAULT_SLOW] = {"slow", ALL_OPS, ONCE | REPEATS | HAS(DELAY) | HAS(FACTOR)},
    [FAULT_HANG] = {"hang", ALL_OPS, ONCE | REPEATS},
    [FAULT_FATAL] = {"fatal", ALL_OPS, ONCE | REPEATS},
    [FAULT_UNPLUG] = {"unplug", ALL_OPS, ONCE | HAS(RATE)},
    [FAULT_READ_ONLY] = {"read-only", WRITES | TRIMS, ONCE | HAS(COUNT) | HAS(FOR)},
    [FAULT_FAILED_DIE] = {"failed-die", ALL_OPS, HAS(AT) | HAS(DIE)},
};

CHOICES(op_names, [FTL_READ] = "read", [FTL_WRITE] = "write", [FTL_TRIM] = "trim",
        [FTL_FLUSH] = "flush")

#define WORD(name, kind) .key = (name), .type = OPTION_##kind, .fallback = ""
#define PLACE(name, least) WORD(name, BYTES), .unit_is_optional = true, RANGE(least, INT64_MAX)

static const struct option words[] = {
    [OP] = {WORD("op", CHOICE), .choice = op_names},
    [NTH] = {WORD("nth", COUNT), RANGE(1, INT64_MAX)},
    [AT] = {WORD("at", TIME), RANGE(0, FTL_MAX_TIME_NS)},
    [COUNT] = {WORD("count", COUNT), RANGE(1, INT64_MAX)},
    [FOR] = {WORD("for", TIME), RANGE(1, FTL_MAX_TIME_NS)},
    [RATE] = {WORD("rate", SHARE), RANGE(1, WHOLE)},
    [OFFSET] = {PLACE("offset", 0)},
    [SIZE] = {PLACE("size", 1)},
    [PATH] = {.key = "file"},
    [RANGES] = {PLACE("ranges", 0)},
    [RETRY] = {WORD("retry", SWITCH)},
    [DELAY] = {WORD("delay", TIME), RANGE(1, LONGEST_DELAY_NS)},
    [FACTOR] = {WORD("factor", SHARE), RANGE(FAULT_FACTOR_ONE + 1, MOST_FACTOR *FAULT_FACTOR_ONE)},
    [TO] = {PLACE("to", 0)},
    [DIE] = {WORD("die", COUNT), RANGE(0, MOST)},
    [NSID] = {WORD("namespace", COUNT), RANGE(1, FTL_MAX_NAMESPACES)},
};

struct reading {
    const struct settings *settings;
    struct fault_spec *spec;
    ftl_error *error;
    unsigned given;
    uint64_t values[COUNT_OF(words)];
};

static const char *kind_name(uint64_t index)
{
    return index < COUNT_OF(kinds) ? kinds[index].name : NULL;
}

static const char *word_name(uint64_t index)
{
    return index < COUNT_OF(words) ? words[index].key : NULL;
}

static bool look_up(const char *noun, const char *text, const char *(*name)(uint64_t),
                    uint64_t *index, ftl_error *error)
{
    for (*index = 0; name(*index); ++*index) {
        if (strcmp(name(*index), text) == 0)
            return true;
    }
    refuse(error, "the %s '%.100s' is unknown; did you mean %s? The %ss are ", noun, text,
           nearest_name(text, name), noun);
    message_append_names(error, name);
    message_append(error, ".");
    return false;
}

static bool add_range(struct reading *reading, uint64_t offset_bytes, uint64_t size_bytes)
{
    struct fault_spec *spec = reading->spec;
    uint64_t capacity_bytes = reading->settings->capacity_bytes;
    uint64_t sector_bytes = reading->settings->lba_bytes;
    if (offset_bytes + size_bytes > capacity_bytes)
        return refuse(reading->error,
                      "its range ends at byte %" PRIu64 ", beyond the drive's %" PRIu64 " bytes.",
                      offset_bytes + size_bytes, capacity_bytes);
    spec->ranges = reallocate(spec->ranges, spec->range_count + 1, sizeof *spec->ranges);
    spec->ranges[spec->range_count++] =
        (struct fault_range){offset_bytes - offset_bytes % sector_bytes,
                             divide_up(offset_bytes + size_bytes, sector_bytes) * sector_bytes};
    return true;
}

/* "OFFSET+SIZE:OFFSET+SIZE", which is how ftl-stats gives a file's place. */
static bool read_ranges(struct reading *reading, char *text)
{
    for (char *size; (size = strsep(&text, ":"));) {
        const char *offset = strsep(&size, "+");
        uint64_t offset_bytes, size_bytes;
        if (!size)
            return refuse(reading->error, "ranges: '%.100s' is not OFFSET+SIZE.", offset);
        if (!option_parse(&words[RANGES], offset, &offset_bytes, reading->error) ||
            !option_parse(&words[SIZE], size, &size_bytes, reading->error) ||
            !add_range(reading, offset_bytes, size_bytes))
            return false;
    }
    return true;
}

/* Reads a number with a fraction and no unit, in hundredths of WHOLE. */
static bool read_plain(const char *text, uint64_t least, uint64_t most, uint64_t *value)
{
    const struct option as_percent = {WORD("", SHARE), RANGE(least, most)};
    char percent[MAX_VALUE_TEXT];
    ftl_error ignored;
    return snprintf(percent, sizeof percent, "%s%%", text) < (int)sizeof percent &&
           option_parse(&as_percent, percent, value, &ignored);
}

static bool read_value(struct reading *reading, enum word word, char *text)
{
    uint64_t *value = &reading->values[word];
    if (word == PATH)
        return true;
    if (word == RANGES)
        return read_ranges(reading, text);
    if (word == FACTOR)
        return read_plain(text, words[FACTOR].min, words[FACTOR].max, value) ||
               refuse(reading->error, "factor: '%.100s' is not a number above 1, up to %d.", text,
                      MOST_FACTOR);
    if (word == RATE && read_plain(text, 1, WHOLE / 100, value)) {
        *value *= 100;
        return true;
    }
    return option_parse(&words[word], text, value, reading->error);
}

static bool read_word(struct reading *reading, char *value)
{
    const struct kind *kind = &kinds[reading->spec->kind];
    const char *name = strsep(&value, "=");
    uint64_t word;
    if (!look_up("word", name, word_name, &word, reading->error))
        return false;
    if (!(kind->words & HAS(word)))
        return refuse(reading->error, "%s takes no %s=.", kind->name, name);
    if (!value || !*value || (reading->given & HAS(word)))
        return refuse(reading->error, "give %s once, as %s=VALUE.", name, name);
    reading->given |= HAS(word);
    return read_value(reading, (enum word)word, value);
}

static uint64_t value_or(const struct reading *reading, enum word word, uint64_t otherwise)
{
    return reading->given & HAS(word) ? reading->values[word] : otherwise;
}

static bool read_place(struct reading *reading)
{
    unsigned given = reading->given;
    if ((given & HAS(PATH)) && !(given & HAS(RANGES)))
        return refuse(reading->error, "only the guest knows where a file is. Call `ftl-stats "
                                      "--fault` there, once the file has been written.");
    if ((given & HAS(NSID)) && (given & (HAS(PATH) | HAS(RANGES))))
        return refuse(reading->error, "a file or ranges say where they are, so give no namespace.");
    if ((given & HAS(RANGES)) && !(given & HAS(PATH)) && (given & (HAS(OFFSET) | HAS(SIZE))))
        return refuse(reading->error, "give ranges, or else offset and size.");
    return !(given & WHERE) || (given & HAS(RANGES)) ||
           add_range(reading, reading->values[OFFSET], value_or(reading, SIZE, 1));
}

static void fill_in(const struct reading *reading)
{
    struct fault_spec *spec = reading->spec;
    enum fault_kind kind = spec->kind;
    unsigned given = reading->given;
    bool is_of_commands = given & (HAS(OP) | HAS(NTH) | REPEATS);
    bool has_no_count = (given & REPEATS) || kind == FAULT_READ_ONLY;
    spec->ops = given & HAS(OP)            ? 1U << reading->values[OP]
                : kind == FAULT_UNREADABLE ? READS
                                           : kinds[kind].ops;
    if (kind == FAULT_UNREADABLE || kind == FAULT_CORRUPT)
        spec->acts_alone = !is_of_commands && spec->range_count;
    else if (kind == FAULT_FATAL || kind == FAULT_UNPLUG || kind == FAULT_FAILED_DIE)
        spec->acts_alone = !is_of_commands && !spec->range_count && !(given & HAS(NSID));
    spec->nsid = reading->values[NSID];
    spec->may_retry = reading->values[RETRY];
    spec->nth = reading->values[NTH];
    spec->at_ns = reading->values[AT];
    spec->count = value_or(reading, COUNT, has_no_count ? UINT64_MAX : 1);
    spec->for_ns = value_or(reading, FOR, UINT64_MAX);
    spec->rate = value_or(reading, RATE, WHOLE);
    spec->delay_ns = reading->values[DELAY];
    spec->factor = value_or(reading, FACTOR, FAULT_FACTOR_ONE);
    spec->die = (uint32_t)reading->values[DIE];
    spec->to_bytes = value_or(reading, TO, AUTO);
}

static bool can_strike(const struct reading *reading)
{
    const struct fault_spec *spec = reading->spec;
    const struct settings *settings = reading->settings;
    const struct kind *kind = &kinds[spec->kind];
    ftl_error *error = reading->error;
    if (spec->ops & ~kind->ops)
        return refuse(error, "%s cannot affect op=%s.", kind->name, op_names(reading->values[OP]));
    if (spec->ops == FLUSHES && (spec->range_count || spec->nsid))
        return refuse(error,
                      "a flush has no address, so op=flush takes no range, file or namespace.");
    if (spec->kind == FAULT_SLOW && !(reading->given & (HAS(DELAY) | HAS(FACTOR))))
        return refuse(error, "slow needs delay=TIME or factor=N.");
    if (spec->kind == FAULT_LYING_FLUSH && !buffer_is_volatile(settings))
        return refuse(error, "this drive has no volatile buffer, so it cannot lie about a flush. "
                             "Try --profile consumer-tlc.");
    if (spec->die >= nand_die_count(&settings->nand))
        return refuse(error, "die: the drive's dies are numbered from 0 to %u.",
                      nand_die_count(&settings->nand) - 1);
    if (spec->to_bytes != AUTO &&
        (spec->to_bytes % settings->lba_bytes || spec->to_bytes >= settings->capacity_bytes))
        return refuse(error, "to: byte %" PRIu64 " is not the start of a sector of the drive.",
                      spec->to_bytes);
    return true;
}

static bool read_all(struct reading *reading, char *text)
{
    uint64_t kind;
    if (!look_up("kind", strsep(&text, ","), kind_name, &kind, reading->error))
        return false;
    reading->spec->kind = (enum fault_kind)kind;
    while (text) {
        if (!read_word(reading, strsep(&text, ",")))
            return false;
    }
    if (!read_place(reading))
        return false;
    fill_in(reading);
    return can_strike(reading);
}

bool fault_spec_parse(const char *text, const struct settings *settings, struct fault_spec *spec,
                      ftl_error *error)
{
    char copy[FTL_MAX_FAULT_BYTES + 1];
    *spec = (struct fault_spec){0};
    if (snprintf(copy, sizeof copy, "%s", text) > FTL_MAX_FAULT_BYTES || !is_plain_text(text))
        return refuse(error, "a fault must be at most %d bytes of UTF-8, on one line.",
                      FTL_MAX_FAULT_BYTES);
    if (read_all(&(struct reading){.settings = settings, .spec = spec, .error = error}, copy))
        return true;
    free(spec->ranges);
    message_prepend(error, "the fault '%.200s': ", text);
    return false;
}
