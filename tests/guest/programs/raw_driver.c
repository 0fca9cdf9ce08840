/* SPDX-License-Identifier: MIT */
#include "raw_driver.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Registers, as indexes of 32-bit words. */
enum { CC = 5, CSTS = 7, AQA = 9, ASQ = 10, ACQ = 12, DOORBELLS = 1024 };
enum { MAX_POLLS = 100000 };

static volatile uint32_t *registers;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "raw driver: %s failed\n", what);
        exit(1);
    }
}

uint64_t open_controller(const char *folder)
{
    const uint16_t memory_and_bus_master = 0x6;
    uint64_t bar;

    require(chdir(folder) == 0, "chdir");
    int config = open("config", O_RDWR);
    require(pwrite(config, &memory_and_bus_master, 2, 4) == 2, "enabling the function");
    require(pread(config, &bar, sizeof(bar), 0x10) == sizeof(bar), "reading its BAR");
    registers = mmap(NULL, (size_t)2 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                     open("resource0", O_RDWR), 0);
    require(registers != MAP_FAILED, "mapping its registers");
    return bar & ~UINT64_C(0xf);
}

Page new_page(void)
{
    void *memory = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_LOCKED | MAP_POPULATE, -1, 0);
    int map = open("/proc/self/pagemap", O_RDONLY);
    uint64_t entry;

    require(pread(map, &entry, 8, (off_t)((uintptr_t)memory / PAGE_BYTES * 8)) == 8, "pagemap");
    close(map);
    return (Page){memory, (entry & ((UINT64_C(1) << 55) - 1)) * PAGE_BYTES};
}

static Queue new_queue(uint16_t id)
{
    return (Queue){.id = id, .commands = new_page(), .completions = new_page()};
}

static void set_address(int index, uint64_t address)
{
    registers[index] = (uint32_t)address;
    registers[index + 1] = (uint32_t)(address >> 32);
}

Queue restart_controller(void)
{
    const uint32_t enable_with_standard_entry_sizes = 0x460001;

    registers[CC] = 0;
    require(!(registers[CSTS] & 1), "reset");
    Queue admin = new_queue(0);
    registers[AQA] = (QUEUE_ENTRIES - 1) << 16 | (QUEUE_ENTRIES - 1);
    set_address(ASQ, admin.commands.address);
    set_address(ACQ, admin.completions.address);
    registers[CC] = enable_with_standard_entry_sizes;
    require(registers[CSTS] & 1, "enable");
    return admin;
}

Queue create_queue(Queue *admin, uint16_t id)
{
    Queue queue = new_queue(id);
    Command create = {.opcode = CREATE_CQ, .dword10 = (QUEUE_ENTRIES - 1) << 16 | id, .dword11 = 1};

    create.prp1 = queue.completions.address;
    require(execute(admin, create).status == 0, "creating a completion queue");
    create.opcode = CREATE_SQ;
    create.prp1 = queue.commands.address;
    create.dword11 |= (uint32_t)id << 16;
    require(execute(admin, create).status == 0, "creating a submission queue");
    return queue;
}

uint16_t submit(Queue *queue, Command command)
{
    volatile Command *entries = queue->commands.memory;

    command.id = (uint16_t)queue->submitted;
    entries[queue->submitted++ % QUEUE_ENTRIES] = command;
    registers[DOORBELLS + 2 * queue->id] = queue->submitted % QUEUE_ENTRIES;
    return command.id;
}

static Completion head_entry(const Queue *queue)
{
    return ((volatile Completion *)queue->completions.memory)[queue->completed % QUEUE_ENTRIES];
}

bool has_completion(const Queue *queue)
{
    return (head_entry(queue).status & 1U) != queue->completed / QUEUE_ENTRIES % 2;
}

Completion next_completion(Queue *queue)
{
    for (int polls = 0; !has_completion(queue); polls++) {
        require(polls < MAX_POLLS, "waiting for a completion");
        usleep(20);
    }
    Completion completion = head_entry(queue);
    completion.status = completion.status >> 1 & 0x7ff;
    registers[DOORBELLS + 2 * queue->id + 1] = ++queue->completed % QUEUE_ENTRIES;
    return completion;
}

Completion execute(Queue *queue, Command command)
{
    submit(queue, command);
    return next_completion(queue);
}
