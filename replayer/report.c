/* SPDX-License-Identifier: MIT */
#include "report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_FAILED = 1, EXIT_BAD_INPUT = 2, PROGRESS_INTERVAL_MS = 100, QUOTED_CHARACTERS = 100 };
enum { MOST_MESSAGE_BYTES = 16384 }; /* room for three paths of the longest kind */

/* A path in a message may be any bytes, and a JSON library takes only valid UTF-8. */
__attribute__((format(printf, 2, 0))) static void say(const char *kind, const char *format,
                                                      va_list arguments)
{
    char text[MOST_MESSAGE_BYTES];

    vsnprintf(text, sizeof(text), format, arguments);
    fprintf(stderr, "{\"kind\": \"%s\", \"text\": \"", kind);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        fprintf(stderr, *at < ' ' || strchr("\"\\", *at) ? "\\u%04x" : "%c", *at);
    fputs("\"}\n", stderr);
}

#define SAY(kind, format)                                                                          \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        say(kind, format, arguments);                                                              \
        va_end(arguments);                                                                         \
    } while (0)

void report_note(const char *format, ...)
{
    SAY("note", format);
}

void report_warning(const char *format, ...)
{
    SAY("warning", format);
}

void report_caution(const char *format, ...)
{
    SAY("caution", format);
}

void refuse(const char *format, ...)
{
    SAY("error", format);
    _exit(EXIT_BAD_INPUT);
}

void fail(const char *format, ...)
{
    SAY("error", format);
    _exit(EXIT_FAILED);
}

void report_progress(const char *label, const char *unit, uint64_t done, uint64_t total)
{
    static int64_t last_ms;
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t now_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (now_ms - last_ms < PROGRESS_INTERVAL_MS)
        return;
    last_ms = now_ms;
    report_fields(json_pack("{ss ss ss sI sI}", "kind", "progress", "label", label, "unit", unit,
                            "done", (json_int_t)done, "total", (json_int_t)total));
}

void report_fields(json_t *message)
{
    if (message && !json_dumpf(message, stderr, 0))
        fputc('\n', stderr);
    json_decref(message);
}

void *allocated(void *memory)
{
    if (!memory)
        fail("out of memory");
    return memory;
}

phrase quoted(const char *text, size_t length)
{
    phrase result = {"'"};
    size_t used = 1, taken = 0;

    for (; taken < length && used < QUOTED_CHARACTERS; taken++) {
        unsigned char c = (unsigned char)text[taken];
        if (c == '\t' || (c >= ' ' && c <= '~'))
            result.text[used++] = (char)c;
        else
            used += (size_t)snprintf(result.text + used, sizeof(result.text) - used, "\\x%02x", c);
    }
    snprintf(result.text + used, sizeof(result.text) - used, taken < length ? "...'" : "'");
    return result;
}

phrase size_at_least(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    phrase result;
    size_t unit = 0;

    for (; bytes > 9999 && unit + 1 < COUNT_OF(units); unit++)
        bytes = bytes / 1024 + (bytes % 1024 != 0);
    snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s", bytes, units[unit]);
    return result;
}

void phrase_list(phrase *list, const char *word)
{
    size_t used = strlen(list->text);
    size_t room = sizeof(list->text) - used;

    if (used >= 3 && !strcmp(list->text + used - 3, "..."))
        return;
    if (strlen(word) + sizeof(", , ...") > room)
        word = "...";
    snprintf(list->text + used, room, "%s%s", used ? ", " : "", word);
}
