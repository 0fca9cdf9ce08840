/* SPDX-License-Identifier: MIT */
/* Round power figures for `textbook`, whose 4 planes and 2 channels make a peak of 5.4 W. */
#ifndef TESTS_POWERED_H
#define TESTS_POWERED_H

#include "rig.h"

#define POWERED                                                                                    \
    "power.idle=1W power.read=500mW power.program=1W power.erase=800mW power.channel=200mW "

/* States 0 and 1 work. State 2 takes 2 ms to enter and 1 ms to leave, and state 3 takes 1 and 9. */
#define SLEEPY                                                                                     \
    POWERED "power.cap_0=6W power.cap_1=2W power.sleep_1=100mW power.sleep_1_entry_time=2ms "      \
            "power.sleep_1_exit_time=1ms power.sleep_2=10mW power.sleep_2_entry_time=1ms "         \
            "power.sleep_2_exit_time=9ms "

#define SECOND (1000 * MS)

#define CHECK_NEAR(value, expected, share)                                                         \
    CHECK_BETWEEN(value, (expected) * (1 - (share)), (expected) * (1 + (share)))

#define CHECK_MICROJOULES(drive, name, expected)                                                   \
    CHECK_NEAR(1e6 * figure(drive, name), expected, 1e-9)

static inline void rest(ftl_drive *drive, uint64_t length_ns)
{
    ftl_run_until(drive, rig_now(drive) + length_ns);
}

#endif
