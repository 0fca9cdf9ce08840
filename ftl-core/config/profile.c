/* SPDX-License-Identifier: MIT */
/* Reading profiles, built in or from a file, however an editor saved it. */
#include "config/config.h"
#include "support/fatal.h"
#include "support/memory.h"
#include "support/messages.h"
#include "support/numbers.h"
#include "support/text.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_FILE_BYTES ((size_t)1 << 20)

struct reader {
    struct ftl_config *config;
    const char *rest;
    int line, failed_line;
    int key_lines[MAX_OPTIONS];
    bool has_keys;
    ftl_error *error;
};

static const char *builtin_name(uint64_t index)
{
    return builtin_profiles[index].name;
}

static const struct builtin_profile *find_builtin(const char *name)
{
    for (const struct builtin_profile *profile = builtin_profiles; profile->name; profile++) {
        if (strcasecmp(profile->name, name) == 0)
            return profile;
    }
    return NULL;
}

/* The length of the space at `text`, if any. Pasted text brings no-break and zero-width ones. */
static size_t space_length(const char *text)
{
    static const char *const spaces[] = {" ", "\t", "\u00a0", "\u202f", "\u200b", "\x1a"};
    for (size_t index = 0; index < COUNT_OF(spaces); index++) {
        if (strncmp(text, spaces[index], strlen(spaces[index])) == 0)
            return strlen(spaces[index]);
    }
    return 0;
}

/* Hands inih one line without its indentation, which it would take for a continued value. */
static char *next_line(char *line, int size, void *context)
{
    struct reader *reader = context;
    const char *text = reader->rest;
    if (!*text || reader->failed_line)
        return NULL;
    reader->line++;

    int length = 0;
    while (*text && !strchr("\r\n#;", *text)) {
        if (length + 2 >= size) {
            refuse(reader->error, "the line is too long.");
            reader->failed_line = reader->line;
            return NULL;
        }
        size_t space = space_length(text);
        if (!space)
            line[length++] = *text++;
        else if (length > 0)
            line[length++] = ' ';
        text += space;
    }
    line[length] = '\0';
    if (line[0] == '[' && strpbrk(line, "=:")) { /* inih would drop the key */
        refuse(reader->error, "a key needs a line of its own, below its [section].");
        reader->failed_line = reader->line;
        return NULL;
    }
    text += strcspn(text, "\r\n");
    reader->rest = text + (text[0] == '\r' && text[1] == '\n' ? 2 : *text != '\0');
    return line;
}

static bool parse(struct ftl_config *config, const char *text, const char *name, ftl_error *error);

static bool start_from(struct reader *reader, const char *name)
{
    const struct builtin_profile *base = find_builtin(name);
    if (!base)
        return refuse(reader->error, "there is no built-in profile '%s'; did you mean %s?", name,
                      nearest_name(name, builtin_name));
    if (reader->has_keys)
        return refuse(reader->error, "profile.base must come before every other key.");
    return parse(reader->config, base->text, base->name, reader->error);
}

static bool assign(struct reader *reader, const char *key, const char *value)
{
    if (strcasecmp(key, "profile.base") == 0)
        return start_from(reader, value);
    const struct option *option = config_assign(reader->config, key, value, reader->error);
    if (!option)
        return false;
    int *earlier_line = &reader->key_lines[option - reader->config->catalog.options];
    if (*earlier_line)
        return refuse(reader->error, "%s is already set on line %d.", option->key, *earlier_line);
    *earlier_line = reader->line;
    return true;
}

static int on_key(void *context, const char *section, const char *name, const char *value)
{
    struct reader *reader = context;
    char key[INI_MAX_LINE * 2];
    char unquoted[INI_MAX_LINE];
    section += strspn(section, " ");
    snprintf(key, sizeof key, "%.*s%s%s", (int)strcspn(section, " "), section, *section ? "." : "",
             name);
    int length = (int)strlen(value);
    int quotes = length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0];
    snprintf(unquoted, sizeof unquoted, "%.*s", length - 2 * quotes, value + quotes);

    if (!assign(reader, key, unquoted))
        reader->failed_line = reader->line;
    reader->has_keys = true;
    return !reader->failed_line;
}

static bool parse(struct ftl_config *config, const char *text, const char *name, ftl_error *error)
{
    struct reader reader = {.config = config, .rest = text, .error = error};
    int line = ini_parse_stream(next_line, &reader, on_key, &reader);
    if (line && line != reader.failed_line) {
        refuse(error, "expected [section] or key = value.");
        reader.failed_line = line;
    }
    if (reader.failed_line) {
        message_prepend(error, "%s:%d: ", name, reader.failed_line);
        return false;
    }
    return reader.has_keys || refuse(error, "%.500s: the profile sets no key.", name);
}

static size_t read_file(void *file, char *into, size_t room)
{
    return fread(into, 1, room, file);
}

/* Returns whether the file is text of at most MAX_FILE_BYTES. */
static bool read_text(FILE *file, char text[MAX_FILE_BYTES + TEXT_LEAST_ROOM + 1])
{
    struct text_reader reader = {.read = read_file, .source = file};
    size_t size = 0;
    ssize_t more = 1;
    while (size <= MAX_FILE_BYTES && (more = text_read(&reader, text + size, TEXT_LEAST_ROOM)) > 0)
        size += (size_t)more;
    text_close(&reader);
    text[size] = '\0';
    return more == 0 && strlen(text) == size;
}

/* Whether it is MQSim's XML, or has FEMU's device line. */
static bool is_of_a_peer(const char *text)
{
    return strstr(text, "<Device_Parameter_Set") || strstr(text, "femu,") ||
           strstr(text, "-device femu");
}

static bool refuse_peer(const char *path, ftl_error *error)
{
    return refuse(error,
                  "%.300s is another simulator's drive. Make a profile of it, which starts with "
                  "what does not carry over, and give that to --profile:\n"
                  "  nvme-ftl describe '%.500s' >imported.ini",
                  path, path);
}

static bool load_file(struct ftl_config *config, const char *path, ftl_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file && is_of_a_peer(path))
        return refuse_peer(path, error);
    if (!file && errno == ENOENT && !strpbrk(path, "/.")) {
        refuse(error, "no profile or file is named '%.100s'; did you mean %s? The profiles are ",
               path, nearest_name(path, builtin_name));
        message_append_names(error, builtin_name);
        message_append(error, ".");
        return false;
    }
    if (!file)
        return refuse(error, "cannot open the profile %.500s: %s.", path, strerror(errno));

    char *text = allocate(1, MAX_FILE_BYTES + TEXT_LEAST_ROOM + 1);
    bool is_text = read_text(file, text);
    bool is_loaded;
    if (ferror(file))
        is_loaded = refuse(error, "cannot read the profile %.500s: %s.", path, strerror(errno));
    else if (!is_text)
        is_loaded = refuse(error,
                           "%.500s is not a profile, which is up to 1MiB of UTF-8, or of UTF-16 "
                           "with a byte-order mark.",
                           path);
    else
        is_loaded =
            parse(config, text, path, error) || (is_of_a_peer(text) && refuse_peer(path, error));
    free(text);
    fclose(file);
    return is_loaded;
}

bool config_is_builtin(const char *name)
{
    return find_builtin(name) != NULL;
}

bool config_read_profile(struct ftl_config *config, const char *profile, ftl_error *error)
{
    const struct builtin_profile *builtin = find_builtin(profile);
    return builtin ? parse(config, builtin->text, builtin->name, error)
                   : load_file(config, profile, error);
}

/* An image holds fixed keys as resolved, so a profile's `auto` for one is no difference. */
static size_t count_differences(const struct ftl_config *config, const struct ftl_config *profile)
{
    size_t count = 0;
    FOR_EACH_KEY (row, &config->catalog) {
        uint64_t value = option_get(row, &profile->given);
        count += !(value == AUTO && row->is_fixed) && value != option_get(row, &config->given);
    }
    return count;
}

struct ftl_config *config_nearest_profile(const struct ftl_config *config, const char **name)
{
    struct ftl_config *nearest = NULL;
    for (const struct builtin_profile *profile = builtin_profiles; profile->name; profile++) {
        ftl_error error;
        struct ftl_config *other = config_create_like(config);
        ENSURE(parse(other, profile->text, profile->name, &error));
        if (nearest && count_differences(config, other) >= count_differences(config, nearest)) {
            free(other);
            continue;
        }
        free(nearest);
        nearest = other;
        *name = profile->name;
    }
    return nearest;
}
