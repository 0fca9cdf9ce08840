/* SPDX-License-Identifier: MIT */
/* Values as people write them: exact decimals with units. No floating point is involved. */
#include "support/values.h"

#include "support/messages.h"
#include "support/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <xxhash.h>

#define THOUSAND UINT64_C(1000)
#define MAX_DIGITS 22

struct unit {
    const char *name;
    uint64_t scale;
};

/* Largest first, since formatting takes the first that fits. */
static const struct unit sizes[] = {
    {"PiB", UINT64_C(1) << 50},
    {"PB", THOUSAND * 1000000000000},
    {"TiB", UINT64_C(1) << 40},
    {"TB", THOUSAND * 1000000000},
    {"GiB", 1 << 30},
    {"GB", THOUSAND * 1000000},
    {"MiB", 1 << 20},
    {"MB", THOUSAND * 1000},
    {"KiB", 1 << 10},
    {"kB", THOUSAND},
    {"B", 1},
    {0},
};
static const struct unit rates[] = {
    {"GB/s", THOUSAND * 1000000}, {"MB/s", THOUSAND * 1000}, {"kB/s", THOUSAND}, {"B/s", 1},
    {"GiB/s", 1 << 30},           {"MiB/s", 1 << 20},        {"KiB/s", 1 << 10}, {0},
};
/* The units after "ns" are read, and never written. */
static const struct unit times[] = {
    {"s", NS_PER_SECOND},
    {"ms", 1000000},
    {"us", 1000},
    {"ns", 1},
    {"\u00b5s", 1000},
    {"\u03bcs", 1000},
    {"min", 60 * NS_PER_SECOND},
    {"h", 3600 * NS_PER_SECOND},
    {"d", 86400 * NS_PER_SECOND},
    {"y", NS_PER_SECOND * 86400 * 365},
    {0},
};
static const struct unit shares[] = {{"%", WHOLE / 100}, {0}};
static const struct unit powers[] = {{"W", MICROWATTS}, {"mW", 1000}, {"uW", 1}, {0}};
static const struct unit temperatures[] = {{"C", MILLIDEGREES}, {0}};
static const struct unit counts[] = {{"", 1}, {0}};

static const struct {
    const struct unit *units;
    const char *example, *smallest_step;
} notations[] = {
    [OPTION_COUNT] = {counts, "a whole number, such as 4", "1"},
    [OPTION_BYTES] = {sizes, "a size with its unit, such as 512B, 4KiB or 480GB", "one byte"},
    [OPTION_TIME] = {times, "a time with its unit, such as 800ns, 50us or 1.5ms", "1ns"},
    [OPTION_RATE] = {rates, "a rate in bytes, such as 409.6MB/s, or unlimited", "1B/s"},
    [OPTION_SHARE] = {shares, "a percentage, such as 7% or 12.5%", "0.0001%"},
    [OPTION_POWER] = {powers, "a power with its unit, such as 40mW or 2.5W", "1uW"},
    [OPTION_TEMPERATURE] = {temperatures, "degrees Celsius, such as 30C or 82.5C", "0.001C"},
};

struct decimal {
    uint128 digits, divisor;
};

/* Returns the text after the number, or NULL if it does not start with one. */
static const char *read_decimal(const char *text, struct decimal *number)
{
    *number = (struct decimal){0, 1};
    int digits = 0;
    bool in_fraction = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !in_fraction); text++) {
        if (*text == '.') {
            in_fraction = true;
            continue;
        }
        if (++digits > MAX_DIGITS)
            return NULL;
        number->digits = number->digits * 10 + (unsigned)(*text - '0');
        number->divisor *= in_fraction ? 10 : 1;
    }
    return digits ? text + strspn(text, " \t") : NULL;
}

static uint64_t scale_of(const struct option *option, const char *name)
{
    /* "6Gb/s" means bits. Taking it for bytes would be wrong by a factor of eight. */
    if (option->type == OPTION_RATE && isupper((unsigned char)name[0]) && strstr(name, "b/s"))
        return 0;
    for (const struct unit *unit = notations[option->type].units; unit->name; unit++) {
        if (strcasecmp(unit->name, name) == 0)
            return unit->scale;
    }
    return !*name && option->unit_is_optional;
}

static bool parse_number(const struct option *option, const char *text, uint64_t *value,
                         ftl_error *error)
{
    struct decimal number;
    const char *unit = read_decimal(text, &number);
    if (!unit && isdigit((unsigned char)text[*text == '.']))
        return refuse(error, "%s: '%.100s' has more than %d digits. It must be from %s to %s.",
                      option->key, text, MAX_DIGITS, format_value(option->type, option->min).text,
                      format_value(option->type, option->max).text);
    uint64_t scale = unit ? scale_of(option, unit) : 0;
    if (unit && !*unit && number.digits == 0)
        scale = 1;
    if (!scale)
        return refuse(error, "%s: '%.100s' %s. Write %s.", option->key, text,
                      unit && !*unit ? "has no unit" : "is not understood",
                      notations[option->type].example);

    uint128 exact = number.digits * scale;
    bool is_whole = exact % number.divisor == 0;
    exact = (exact + number.divisor - 1) / number.divisor;
    /* 1.1GiB is no whole number of bytes, and means something all the same. */
    if (!is_whole && scale < 1 << 20)
        return refuse(error, "%s: '%s' is not a multiple of %s.", option->key, text,
                      notations[option->type].smallest_step);
    bool is_unlimited = option->type == OPTION_RATE && exact == 0;
    if (!is_unlimited && (exact < option->min || exact > option->max))
        return refuse(error, "%s: %s is out of range. It must be from %s to %s.", option->key, text,
                      format_value(option->type, option->min).text,
                      format_value(option->type, option->max).text);
    *value = (uint64_t)exact;
    return true;
}

bool ftl_parse_time(const char *name, const char *text, uint64_t *time_ns, ftl_error *error)
{
    const struct option option = {.key = name, .type = OPTION_TIME, .max = FTL_MAX_TIME_NS};
    return parse_number(&option, text, time_ns, error);
}

static bool parse_switch(const struct option *option, const char *text, uint64_t *value,
                         ftl_error *error)
{
    static const char *const words[] = {"off", "on", "false", "true", "no", "yes", "0", "1"};
    for (size_t index = 0; index < COUNT_OF(words); index++) {
        if (strcasecmp(words[index], text) == 0) {
            *value = index % 2;
            return true;
        }
    }
    return refuse(error, "%s: '%.100s' is not understood. Write on or off.", option->key, text);
}

static bool parse_choice(const struct option *option, const char *text, uint64_t *value,
                         ftl_error *error)
{
    for (uint64_t index = 0; option_choice(option, index); index++) {
        if (strcasecmp(option_choice(option, index), text) == 0) {
            *value = index;
            return true;
        }
    }
    refuse(error, "%s: '%.100s' is unknown; did you mean %s? %s", option->key, text,
           nearest_choice(text, option), option->rule ? option->rule : "The choices are ");
    for (uint64_t index = 0; !option->rule && option_choice(option, index); index++)
        message_append(error, "%s%s", index ? ", " : "", option_choice(option, index));
    message_append(error, option->chooses ? ", and those of any plug-in that is given." : ".");
    return false;
}

bool option_parse(const struct option *option, const char *text, uint64_t *value, ftl_error *error)
{
    bool may_be_unset = strcmp(option->fallback, "auto") == 0 ||
                        (option->type == OPTION_COUNT && strcmp(option->fallback, "none") == 0);
    if (may_be_unset && strcasecmp(text, option->fallback) == 0) {
        *value = AUTO;
        return true;
    }
    if (option->type == OPTION_RATE && strcasecmp(text, "unlimited") == 0) {
        *value = 0;
        return true;
    }
    if (option->type == OPTION_CHOICE)
        return parse_choice(option, text, value, error);
    if (option->type == OPTION_SWITCH)
        return parse_switch(option, text, value, error);
    return parse_number(option, text, value, error);
}

/* A name must pass unchanged through a profile, QEMU's options and Identify. */
bool option_parse_name(const struct option *option, const char *text, struct name_value *value,
                       ftl_error *error)
{
    size_t length = 0;
    while (text[length] > 0 && (isalnum(text[length]) || strchr(" ()+-./_", text[length])))
        length++;
    if (text[length] || length == 0 || length > MAX_NAME_TEXT)
        return refuse(
            error, "%s: '%.100s' must be 1 to %d ASCII letters, digits, spaces and ( ) + - . / _",
            option->key, text, MAX_NAME_TEXT);
    *value =
        (struct name_value){strcmp(text, option->fallback) ? XXH3_64bits(text, length) : AUTO, ""};
    memcpy(value->text, text, length);
    return true;
}

/* Sizes stay whole, as in 1536B. The other units are powers of ten, and take decimals. */
struct value_text format_value(enum option_type type, uint64_t value)
{
    const struct unit *unit = notations[type].units;
    while (unit->scale > 1 && unit[1].name &&
           (value < unit->scale || (type == OPTION_BYTES && value % unit->scale)))
        unit++;

    struct value_text out;
    int length = snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", value / unit->scale,
                          value % unit->scale ? "." : "");
    for (uint64_t rest = value % unit->scale; rest; rest = rest * 10 % unit->scale)
        out.text[length++] = (char)('0' + rest * 10 / unit->scale);
    snprintf(out.text + length, sizeof out.text - (size_t)length, "%s", unit->name);
    return out;
}

struct value_text option_spell(const struct option *option, const struct settings *settings)
{
    const void *value = (const char *)settings + option->offset;
    if (option->type != OPTION_NAME)
        return option_format(option, *(const uint64_t *)value);
    struct value_text out;
    snprintf(out.text, sizeof out.text, "%s", ((const struct name_value *)value)->text);
    return out;
}

struct value_text option_format(const struct option *option, uint64_t value)
{
    const char *word = NULL;
    if (value == AUTO)
        word = option->fallback;
    else if (option->type == OPTION_CHOICE)
        word = option_choice(option, value);
    else if (option->type == OPTION_SWITCH)
        word = value ? "on" : "off";
    else if (option->type == OPTION_RATE && value == 0)
        word = "unlimited";
    if (!word)
        return format_value(option->type, value);
    struct value_text out;
    snprintf(out.text, sizeof out.text, "%s", word);
    return out;
}
