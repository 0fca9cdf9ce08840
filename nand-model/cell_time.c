/* SPDX-License-Identifier: MIT */
/* How long the cells take: by page type, retries and chance. */
#include "die.h"
#include "faults.h"

/* The planes of one command sense together, as often as the worst of them needs. */
static uint64_t count_retries(const struct command *command)
{
    struct nand_array *array = command->array;
    uint64_t retries = 0;
    FOR_EACH_OP (op, &command->ops) {
        struct nand_address sensed = op->kind == NAND_READ ? op->address : op->source;
        retries = max_u64(retries, faults_read(array->cells, sensed).retries);
    }
    array->counters.read_retries += retries;
    array->read_retries += retries;
    return retries;
}

static uint64_t sense_ns(const struct nand_cells *cells, const struct nand_op *op)
{
    const struct nand_part *part = cells->part;
    uint64_t whole_ns = cells_read_ns(cells, op->kind == NAND_READ ? op->address : op->source);
    /* `bytes` includes a share of the spare area. */
    bool is_partial = part->partial_read_ns && op->kind == NAND_READ &&
                      part->page_bytes > PARTIAL_READ_BYTES &&
                      op->bytes <= PARTIAL_READ_BYTES + part->oob_bytes;
    return is_partial ? min_u64(part->partial_read_ns, whole_ns) : whole_ns;
}

static uint64_t rated_time_ns(const struct command *command)
{
    const struct nand_cells *cells = command->array->cells;
    const struct nand_part *part = cells->part;
    if (command->kind == NAND_ERASE)
        return nand_erase_ns(part);
    bool is_read = command->kind == NAND_READ || command->phase == PHASE_FETCH;
    uint64_t slowest_ns = 0;
    FOR_EACH_OP (op, &command->ops)
        slowest_ns = max_u64(slowest_ns,
                             is_read ? sense_ns(cells, op) : cells_program_ns(cells, op->address));
    return is_read && part->faults.read_retries ? slowest_ns * (1 + count_retries(command))
                                                : slowest_ns;
}

OFF_THE_HOT_PATH uint64_t varied_cell_time_ns(const struct command *command)
{
    struct nand_array *array = command->array;
    uint64_t time_ns = rated_time_ns(command);
    if (!array->part->time_variation)
        return time_ns;
    uint64_t most_ns = time_ns * array->part->time_variation / WHOLE;
    return time_ns - most_ns + random_below(&array->random, 2 * most_ns + 1);
}
