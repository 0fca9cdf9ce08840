/* SPDX-License-Identifier: MIT */
/* Registering tests, and checks that print what they found. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "support/module.h"

#include <CUnit/CUnit.h>
#include <stdbool.h>
#include <stdint.h>

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)

void harness_register(const char *file, const char *name, void (*test)(void));

/* A test belongs to the suite named after its file. */
#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        harness_register(__FILE__, #name, name);                                                   \
    }                                                                                              \
    static void name(void)

void check_between(double value, double low, double high, const char *text, const char *file,
                   unsigned line);
void check_contains(const char *text, const char *part, const char *file, unsigned line);

#define CHECK(condition) CU_ASSERT(condition)
#define CHECK_BETWEEN(value, low, high)                                                            \
    check_between((double)(value), (double)(low), (double)(high), #value, __FILE__, __LINE__)
#define CHECK_EQUAL(value, expected)                                                               \
    do {                                                                                           \
        __typeof__((expected) + 0) wanted = (expected);                                            \
        CHECK_BETWEEN(value, wanted, wanted);                                                      \
    } while (0)
#define CHECK_CONTAINS(text, part) check_contains(text, part, __FILE__, __LINE__)

/* Runs `action` in a child. Returns what it wrote to standard error if it aborted, else "". */
const char *abort_message(void (*action)(void));

/* A file name in a folder that is removed when the tests end. Good until the next call. */
const char *scratch_path(const char *name);

/* `quick`, or `full` when NVME_FTL_FULL is set. */
unsigned effort(unsigned quick, unsigned full);

#endif
