/* SPDX-License-Identifier: MIT */
/* Misuses a `textbook` drive, and prints "case number" for what it does about each. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "raw_driver.h"

enum { LBAS = 49152 * 8, DEALLOCATE = 4, IN_FLIGHT = 8, MARK = 0x5a, RANDOM_COMMANDS = 20000 };
#define NOWHERE (UINT64_C(1) << 39) /* neither memory nor a device */

static Page data;

static void report(const char *name, unsigned value)
{
    printf("%s %u\n", name, value);
}

static Command io(uint8_t opcode, uint64_t lba, uint32_t lbas, uint64_t prp1, uint64_t prp2)
{
    return (Command){.opcode = opcode,
                     .nsid = 1,
                     .prp1 = prp1,
                     .prp2 = prp2,
                     .dword10 = (uint32_t)lba,
                     .dword11 = (uint32_t)(lba >> 32),
                     .dword12 = lbas - 1};
}

static Command get_log(uint8_t id, uint32_t last_dword, uint64_t offset_bytes, uint64_t prp1)
{
    return (Command){.opcode = GET_LOG,
                     .prp1 = prp1,
                     .dword10 = last_dword << 16 | id,
                     .dword11 = last_dword >> 16,
                     .dword12 = (uint32_t)offset_bytes,
                     .dword13 = (uint32_t)(offset_bytes >> 32)};
}

static void send_bad_commands(Queue *admin, Queue *queue, uint64_t registers)
{
    uint64_t page = data.address;
    const struct {
        const char *name;
        Queue *queue;
        Command command;
    } cases[] = {
        {"read_last_block", queue, io(READ, LBAS - 1, 1, page, 0)},
        {"read_past_end", queue, io(READ, LBAS, 1, page, 0)},
        {"write_across_end", queue, io(WRITE, LBAS - 1, 2, page, 0)},
        {"write_address_wraps_in_bytes", queue, io(WRITE, UINT64_C(1) << 55, 1, page, 0)},
        {"zeroes_address_wraps", queue, io(WRITE_ZEROES, UINT64_MAX, 2, 0, 0)},
        {"read_too_long", queue, io(READ, 0, 65536, page, page)},
        {"unadvertised_opcode", queue, io(RESERVATION_REPORT, 0, 1, page, 0)},
        {"other_namespace", queue, {.opcode = READ, .nsid = 33, .prp1 = page}},
        {"flush_all_namespaces", queue, {.opcode = FLUSH, .nsid = UINT32_MAX}},
        {"read_into_nowhere", queue, io(READ, 0, 8, NOWHERE, 0)},
        {"write_from_nowhere", queue, io(WRITE, 0, 8, NOWHERE, 0)},
        {"read_into_registers", queue, io(READ, 0, 8, registers, 0)},
        {"page_list_nowhere", queue, io(WRITE, 0, 64, page, NOWHERE)},
        {"second_page_unaligned", queue, io(WRITE, 0, 16, page, page + 8)},
        {"identify_into_nowhere", admin, {.opcode = IDENTIFY, .prp1 = NOWHERE, .dword10 = 1}},
        {"log_into_nowhere", admin, get_log(0xd9, 127, 0, NOWHERE)},
        {"log_offset_past_smart", admin, get_log(0x02, 127, 516, page)},
        {"log_offset_huge", admin, get_log(0xd9, 127, UINT64_MAX - 3, page)},
        {"log_offset_unaligned", admin, get_log(0xc0, 3, 2, page)},
        {"log_length_wraps", admin, get_log(0x02, UINT32_MAX, 0, page)},
        {"log_unknown", admin, get_log(0xee, 127, 0, page)},
        {"format_unknown", admin, {.opcode = FORMAT, .nsid = 1, .dword10 = 2}},
    };

    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        report(cases[i].name, execute(cases[i].queue, cases[i].command).status);
    }
    memset(data.memory, MARK, PAGE_BYTES);
    execute(admin, get_log(0x02, 1023, 0, page));
    report("log_padding", ((uint8_t *)data.memory)[PAGE_BYTES - 1]);
}

static uint8_t first_byte(Queue *queue, uint64_t lba)
{
    memset(data.memory, 0xff, PAGE_BYTES);
    execute(queue, io(READ, lba, 8, data.address, 0));
    return *(uint8_t *)data.memory;
}

static void trim_two_ranges(Queue *queue)
{
    Page list = new_page();
    uint64_t *words = list.memory; /* a range is its length << 32, then its address */
    Command trim = {.opcode = DATASET_MANAGEMENT, .nsid = 1, .prp1 = list.address};

    trim.dword10 = 2 - 1;
    trim.dword11 = DEALLOCATE;
    memset(data.memory, MARK, PAGE_BYTES);
    execute(queue, io(WRITE, 0, 8, data.address, 0));
    execute(queue, io(WRITE, 80, 8, data.address, 0));
    words[0] = words[2] = UINT64_C(8) << 32;
    words[3] = LBAS - 4;
    report("trim_across_end", execute(queue, trim).status);
    report("byte_after_refused_trim", first_byte(queue, 0));
    words[3] = 80;
    execute(queue, trim);
    report("bytes_after_trim", first_byte(queue, 0) | first_byte(queue, 80));
}

/* Each takes 510 us or more, which is ages for the guest. */
static uint16_t start_writes(Queue *queue)
{
    uint16_t last_id = 0;

    memset(data.memory, MARK, PAGE_BYTES);
    for (uint64_t i = 0; i < IN_FLIGHT; i++) {
        last_id = submit(queue, io(WRITE, 800 + 8 * i, 8, data.address, 0));
    }
    return last_id;
}

static unsigned count_status(Queue *queue, unsigned completions, uint16_t status)
{
    unsigned count = 0;

    while (completions--) {
        count += next_completion(queue).status == status;
    }
    return count;
}

static void cancel_requests_in_flight(Queue *admin, Queue *queue)
{
    uint16_t victim = start_writes(queue);
    Command abort = {.opcode = ABORT, .dword10 = (uint32_t)victim << 16 | queue->id};

    report("abort_result", execute(admin, abort).result);
    Completion first = next_completion(queue);
    report("aborted_command_completes_first", first.id == victim);
    report("aborted_command", first.status);
    report("survivors_of_abort", count_status(queue, IN_FLIGHT - 1, 0));
    report("second_abort_result", execute(admin, abort).result);

    Queue doomed = create_queue(admin, 2);
    start_writes(&doomed);
    start_writes(queue);
    report("delete_queue", execute(admin, (Command){.opcode = DELETE_SQ, .dword10 = 2}).status);
    report("aborted_by_deletion", count_status(&doomed, IN_FLIGHT, 0x08));
    report("survivors_in_other_queue", count_status(queue, IN_FLIGHT, 0));
    usleep(100000);
    report("late_completions", has_completion(queue) + has_completion(&doomed));

    Page abandoned = new_page();
    execute(queue, io(WRITE, 1600, 8, data.address, 0));
    start_writes(queue);
    submit(queue, io(READ, 1600, 8, abandoned.address, 0));
    *admin = restart_controller();
    *queue = create_queue(admin, 1);
    usleep(100000);
    report("completions_after_reset", has_completion(queue));
    report("byte_read_before_reset", *(uint8_t *)abandoned.memory);
    report("byte_after_reset", first_byte(queue, 800));
}

static uint32_t random_field(void)
{
    uint32_t bits = (uint32_t)mrand48();

    return (uint32_t)((uint64_t)bits >> (lrand48() % 5 * 8)); /* small values are the legal ones */
}

static void send_random_commands(Queue *admin, Queue *queue)
{
    unsigned completed = 0;

    srand48(1);
    while (completed < RANDOM_COMMANDS) {
        Command command = {.opcode = lrand48() % 4 ? lrand48() % 32 : lrand48(), .nsid = 1};
        uint32_t *dwords[] = {&command.dword10, &command.dword11, &command.dword12,
                              &command.dword13, &command.dword14, &command.nsid};
        bool is_admin = lrand48() % 2;

        for (int i = 0, count = 5 + (lrand48() % 4 == 0); i < count; i++) {
            *dwords[i] = random_field();
        }
        command.flags = lrand48() % 8 ? 0 : lrand48();
        command.prp1 = lrand48() % 4 ? data.address : NOWHERE + random_field();
        command.prp2 = NOWHERE + random_field();
        if (is_admin && (command.opcode == ASYNC_EVENT || command.opcode == DELETE_SQ)) {
            continue; /* after which nothing would complete, quite rightly */
        }
        execute(is_admin ? admin : queue, command);
        completed++;
    }
    report("random_commands_completed", completed);
}

int main(int argc, char **argv)
{
    uint64_t registers = open_controller(argv[argc - 1]);
    Queue admin = restart_controller();
    Queue queue = create_queue(&admin, 1);

    data = new_page();
    send_bad_commands(&admin, &queue, registers);
    trim_two_ranges(&queue);
    cancel_requests_in_flight(&admin, &queue);
    send_random_commands(&admin, &queue);
    return 0;
}
