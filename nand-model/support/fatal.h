/* SPDX-License-Identifier: MIT */
/* Stopping on our own bugs, and on a host that runs out of memory. These stay on in every build. */
#ifndef SUPPORT_FATAL_H
#define SUPPORT_FATAL_H

/* A bug in the model or a scheme: prints the message and aborts. */
_Noreturn void fatal_bug(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* The host failed us: prints the message and exits with status 1. */
_Noreturn void fatal_host(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

#define ENSURE(condition)                                                                          \
    (__builtin_expect(!!(condition), 1)                                                            \
         ? (void)0                                                                                 \
         : fatal_bug("%s:%d: %s does not hold", __FILE__, __LINE__, #condition))

#endif
