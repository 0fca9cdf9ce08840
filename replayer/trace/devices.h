/* SPDX-License-Identifier: MIT */
/* The devices that a trace names: disks, storage units or files. */
#ifndef TRACE_DEVICES_H
#define TRACE_DEVICES_H

#include "format.h"

enum { MOST_DEVICES = 1 << REQUEST_DEVICE_BITS };

typedef struct device {
    char *label;        /* "hm_0" */
    size_t name_length; /* of "hm" */
    uint64_t number;
    bool selected;
    uint64_t end_bytes;  /* the highest address used, plus one */
    uint64_t base_bytes; /* where it starts on the drive */
} device;

typedef struct device_table {
    const texts *wanted; /* each --device, which may be a list; none for all */
    size_t count;
    device list[MOST_DEVICES];
    uint16_t slots[2 * MOST_DEVICES]; /* a hash table of indexes, plus one */
    device *by_number[64];            /* a short cut for the commonest labels */
} device_table;

device_table *devices_create(const texts *wanted);
void devices_free(device_table *);

device *devices_search(device_table *, const trace_event *);

/* Adds the event's device if it is new. Returns NULL if there are too many. */
static inline device *devices_find(device_table *self, const trace_event *event)
{
    if (event->device_name.length || event->device_number >= COUNT_OF(self->by_number))
        return devices_search(self, event);
    device **known = &self->by_number[event->device_number];
    return *known ? *known : (*known = devices_search(self, event));
}

/* Refuses a --device that names none of them. */
void devices_require_wanted(const device_table *, const char *trace_name);

/* Lists the devices' labels, for a message. */
phrase devices_list(const device_table *);

#endif
