/* SPDX-License-Identifier: MIT */
#include "support/fatal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void report(const char *prefix, const char *format, va_list arguments)
{
    fputs(prefix, stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void fatal_bug(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report("nvme-ftl: internal error: ", format, arguments);
    va_end(arguments);
    abort();
}

void fatal_host(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report("nvme-ftl: ", format, arguments);
    va_end(arguments);
    _Exit(1);
}
