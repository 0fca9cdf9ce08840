/* SPDX-License-Identifier: MIT */
/*
 * What the replayer tells the command line that started it. Standard output carries JSON alone.
 * Each line of standard error is a JSON object, whose `kind` says which other fields it has:
 *
 *     note, warning, error    text
 *     caution                 text, which is a reason to doubt the result's figures
 *     progress                label, unit, done, and total, which is 0 if it is unknown
 */
#ifndef REPORT_H
#define REPORT_H

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

PRINTF_LIKE(1) void report_note(const char *format, ...);
PRINTF_LIKE(1) void report_warning(const char *format, ...);
PRINTF_LIKE(1) void report_caution(const char *format, ...);

/* Sends and frees a message of an action's own kind. */
void report_fields(json_t *message);

/* Cheap enough to call for every few thousand requests; most calls print nothing. */
void report_progress(const char *label, const char *unit, uint64_t done, uint64_t total);

/* Both end the process: with status 2 for the user's fault, and 1 for a run that failed. */
PRINTF_LIKE(1) _Noreturn void refuse(const char *format, ...);
PRINTF_LIKE(1) _Noreturn void fail(const char *format, ...);

/* Passes a fresh allocation through, or fails if it is NULL. */
__attribute__((returns_nonnull)) void *allocated(void *memory);

/* A piece of a message, returned by value so that it can be an argument of the calls above. */
typedef struct phrase {
    char text[256];
} phrase;

/* The start of a user's text, with anything unprintable escaped. */
phrase quoted(const char *text, size_t length);

/* Rounded up, and spelt as a profile accepts it: "14GiB". */
phrase size_at_least(uint64_t bytes);

/* Adds a word to a list with commas, which ends in "..." once it is full. */
void phrase_list(phrase *list, const char *word);

#endif
