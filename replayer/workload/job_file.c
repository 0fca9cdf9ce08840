/* SPDX-License-Identifier: MIT */
#include "job_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "trace/lines.h"

enum { MOST_NESTED_INCLUDES = 16, MOST_JOBS = FTL_MAX_FLOWS };

typedef struct reader {
    job_file file;
    const texts *variables;
    word_set global;
    word_set *section; /* NULL before the first */
} reader;

static char *keep(reader *self, char *text)
{
    texts_add(&self->file.owned, allocated(text));
    return text;
}

static char *keep_joined(reader *self, const char *start, size_t length, const char *end)
{
    char *text;

    return keep(self, asprintf(&text, "%.*s%s", (int)length, start, end) < 0 ? NULL : text);
}

static char *trimmed(char *text)
{
    char *end = text + strlen(text);

    while (end > text && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return text + strspn(text, " \t\f\v");
}

/* fio would take an unset one as empty, and run another job than was meant. */
static const char *variable(reader *self, const char *name, const line_reader *lines)
{
    size_t length = strlen(name);

    texts_add(&self->file.variables, name);
    for (size_t i = self->variables->count; i-- > 0;)
        if (!strncmp(self->variables->all[i], name, length) &&
            self->variables->all[i][length] == '=')
            return self->variables->all[i] + length + 1;
    const char *value = getenv(name);
    if (!value)
        refuse_at(&lines->at, "${%s} is not set. Give it as --env %s=VALUE", name, name);
    return value;
}

/* Returns a lasting copy. The page size and the CPUs are those of `run`'s guest. */
static char *expand(reader *self, const char *text, const line_reader *lines)
{
    static const char *const keywords[][2] = {{"$pagesize", "4096"}, {"$ncpus", "1"}};
    char *expanded;
    size_t size;
    FILE *out = allocated(open_memstream(&expanded, &size));

    while (*text) {
        const char *end = strncmp(text, "${", 2) ? NULL : strchr(text, '}');
        size_t taken = end ? (size_t)(end + 1 - text) : 0;
        if (end)
            fputs(variable(self, keep_joined(self, text + 2, taken - 3, ""), lines), out);
        for (size_t i = 0; !taken && i < COUNT_OF(keywords); i++) {
            if (!strncmp(text, keywords[i][0], strlen(keywords[i][0]))) {
                fputs(keywords[i][1], out);
                taken = strlen(keywords[i][0]);
            }
        }
        if (!taken)
            fputc(text[taken++], out);
        text += taken;
    }
    return keep(self, fclose(out) ? NULL : expanded);
}

/* Looks for a file at its path, and then beside the file that names it. */
static const char *locate(reader *self, const char *name, const char *named_in)
{
    const char *slash = strrchr(named_in, '/');

    if (*name == '/' || !slash || access(name, F_OK) == 0)
        return name;
    return keep_joined(self, named_in, (size_t)(slash + 1 - named_in), name);
}

static const char *place_of(reader *self, const line_reader *lines)
{
    char number[24];

    snprintf(number, sizeof(number), ":%" PRIu64, lines->at.number);
    return keep_joined(self, lines->at.name, strlen(lines->at.name), number);
}

static void start_section(reader *self, char *text, const line_reader *lines)
{
    job_file *file = &self->file;
    size_t length = strlen(text);

    if (text[length - 1] != ']' || length == 2)
        refuse_at(&lines->at, "expected a section such as [job], not %s",
                  quoted(text, length).text);
    text[length - 1] = '\0';
    if (self->section)
        words_set_kb_base(self->section);
    if (!strncmp(++text, "global", strlen("global"))) {
        self->section = &self->global;
        return;
    }
    if (file->count == MOST_JOBS)
        refuse_at(&lines->at, "more than %d jobs", MOST_JOBS);
    file->jobs = allocated(reallocarray(file->jobs, file->count + 1, sizeof(word_set)));
    self->section = &file->jobs[file->count++];
    *self->section = self->global;
    words_add(self->section, (setting){"name", text, place_of(self, lines), 0});
}

static void add_word(reader *self, char *text, const line_reader *lines)
{
    char *value = text + strcspn(text, "=");

    if (!self->section)
        refuse_at(&lines->at, "%s is outside any section. A job file starts with one, as [job]",
                  quoted(text, strlen(text)).text);
    if (*value)
        *value++ = '\0';
    setting word = {trimmed(text), trimmed(value), place_of(self, lines), 0};
    if (!strcmp(word.name, "read_iolog"))
        word.value = locate(self, word.value, lines->at.name);
    words_add(self->section, word);
}

// NOLINTNEXTLINE(misc-no-recursion): includes nest, to a limit
static void read_file(reader *self, const char *path, unsigned nesting)
{
    static const char include[] = "include ";
    line_reader *lines = lines_open(unpack_open(path, path), path);

    for (text_line line; lines_next(lines, &line);) {
        if (line.start + strlen(line.start) != line.end)
            refuse_at(&lines->at, "this is not text, so it is no job file");
        line.start[strcspn(line.start, ";#")] = '\0';
        char *text = trimmed(line.start);
        if (!*text)
            continue;
        text = expand(self, text, lines);
        texts_add(&self->file.lines, keep(self, strdup(text)));
        if (*text == '[')
            start_section(self, text, lines);
        else if (strncmp(text, include, strlen(include)) != 0)
            add_word(self, text, lines);
        else if (nesting < MOST_NESTED_INCLUDES)
            read_file(self, locate(self, trimmed(text + strlen(include)), path), nesting + 1);
        else
            refuse_at(&lines->at, "the file includes itself");
    }
    lines_close(lines);
}

job_file job_file_read(const char *path, const texts *variables)
{
    reader self = {.variables = variables, .global.is_job = true};

    read_file(&self, path, 0);
    if (!self.file.count)
        refuse("%s defines no job: it needs a section such as [job]", path);
    words_set_kb_base(self.section);
    if (self.global.given[WORD_EXITALL].name) /* it holds wherever it stands */
        self.file.jobs->given[WORD_EXITALL] = self.global.given[WORD_EXITALL];
    return self.file;
}

void job_file_free(job_file *self)
{
    texts_free_all(&self->owned);
    free(self->lines.all);
    free(self->variables.all);
    free(self->jobs);
}
