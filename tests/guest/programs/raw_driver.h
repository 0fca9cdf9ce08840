/* SPDX-License-Identifier: MIT */
/* A polling NVMe driver in user space, to send what Linux's own driver never would. */
#ifndef RAW_DRIVER_H
#define RAW_DRIVER_H

#include <stdbool.h>
#include <stdint.h>

enum { PAGE_BYTES = 4096, QUEUE_ENTRIES = 64 };
enum { DELETE_SQ = 0, CREATE_SQ = 1, GET_LOG = 2, CREATE_CQ = 5, IDENTIFY = 6, ABORT = 8 };
enum { ASYNC_EVENT = 0x0c, FORMAT = 0x80 };
enum {
    FLUSH = 0,
    WRITE = 1,
    READ = 2,
    RESERVATION_REPORT = 0x0e,
    WRITE_ZEROES = 8,
    DATASET_MANAGEMENT = 9
};

typedef struct Command {
    uint8_t opcode;
    uint8_t flags;
    uint16_t id;
    uint32_t nsid;
    uint64_t reserved[2];
    uint64_t prp1;
    uint64_t prp2;
    uint32_t dword10, dword11, dword12, dword13, dword14, dword15;
} Command;

typedef struct Completion {
    uint32_t result;
    uint32_t reserved[2];
    uint16_t id;
    uint16_t status; /* from next_completion(), its type and code alone */
} Completion;

typedef struct Page {
    void *memory;
    uint64_t address; /* physical */
} Page;

typedef struct Queue {
    uint16_t id;
    Page commands, completions;
    unsigned submitted, completed;
} Queue;

/* Takes over the PCI function in this sysfs folder. Returns the address of its registers. */
uint64_t open_controller(const char *folder);

/* Resets and enables the controller, and returns its admin queue. */
Queue restart_controller(void);

Page new_page(void);
Queue create_queue(Queue *admin, uint16_t id);

/* Returns the identifier that it gave the command. */
uint16_t submit(Queue *queue, Command command);
bool has_completion(const Queue *queue);

/* Exits if none comes. */
Completion next_completion(Queue *queue);
Completion execute(Queue *queue, Command command);

#endif
