/* SPDX-License-Identifier: MIT */
/* A wait for power is the start of a phase in the cells, so it is suspended with that phase. */
#include "supply.h"

#include "die.h"

static enum nand_kind kind_in_cells(const struct command *command)
{
    return command->phase == PHASE_FETCH ? NAND_READ : command->kind;
}

void nand_array_supply_by(struct nand_array *array, struct nand_supply *supply)
{
    array->supply = supply;
    array->is_watched = true;
    array->has_plain_cells = false;
}

uint64_t supply_hold_cells(struct command *command, uint64_t work_ns)
{
    struct nand_supply *supply = command->array->supply;
    enum nand_kind kind = kind_in_cells(command);
    uint64_t now_ns = now_of(command);
    if (now_ns >= (kind == NAND_READ ? supply->ask_reads_from_ns : supply->ask_writes_from_ns))
        command->hold_left_ns = supply->hold(supply, kind, command->op_count, work_ns);
    supply->working_until_ns =
        max_u64(supply->working_until_ns, now_ns + command->hold_left_ns + work_ns);
    return command->hold_left_ns;
}

OFF_THE_HOT_PATH uint64_t supply_take_wait(struct command *command)
{
    struct nand_array *array = command->array;
    if (command->phase == PHASE_SUSPEND)
        return 0;
    uint64_t held_ns = min_u64(command->hold_left_ns, now_of(command) - command->since_ns);
    FOR_EACH_OP_OF (op, command) {
        op->spent.cell_ns -= held_ns;
        array->supply->add_wait(array->supply, op, held_ns);
    }
    array->counters.work_ns -= held_ns;
    if (first_op(command)->meter_ns)
        *first_op(command)->meter_ns -= held_ns;
    command->hold_left_ns -= held_ns;
    return held_ns;
}

void supply_add_work(const struct command *command, uint64_t length_ns)
{
    struct nand_supply *supply = command->array->supply;
    if (now_of(command) >= supply->due_ns)
        supply->catch_up(supply);
    uint64_t power_uw = command->phase >= PHASE_FETCH
                            ? command->op_count * supply->plane_uw[kind_in_cells(command)]
                            : supply->channel_uw;
    supply->spent_fj[command->traffic] += (uint128)length_ns * power_uw;
}
