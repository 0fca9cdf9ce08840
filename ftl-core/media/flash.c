/* SPDX-License-Identifier: MIT */
#include "media/flash.h"

#include "media/bad_blocks.h"
#include "media/ecc.h"
#include "media/parity.h"
#include "media/reads.h"
#include "media/recovery_log.h"
#include "support/host_memory.h"
#include "support/memory.h"

#include <stdlib.h>

static const ftl_cause cause_of_class[NAND_CLASSES] = {
    [NAND_HOST] = FTL_CAUSE_HOST_IO,
    [NAND_GC] = FTL_CAUSE_GC,
    [NAND_MAP] = FTL_CAUSE_MAP,
};

static void release_contents(struct flash *flash, physical_address first, uint32_t units)
{
    for (contents_handle *handle = &flash->unit_contents[first.unit]; units > 0;
         units--, handle++) {
        contents_release(&flash->contents, *handle);
        *handle = ZEROES;
    }
}

static void finish_erase(struct flash *flash, uint32_t block)
{
    if (flash->blocks[block].has_contents)
        release_contents(flash, flash_page(flash, block, 0), flash->units_per_block);
    flash->blocks[block].has_contents = false;
    flash->blocks[block].opened_at = 0;
}

static void drop_hold(struct flash *flash, uint32_t block)
{
    struct flash_block *state = &flash->blocks[block];
    if (--state->holds > 0 || !state->last_write)
        return;
    /* Programs hold their block, so what is left is the erase. */
    struct task *erase = &state->last_write->task;
    if (--erase->waits == 0)
        task_schedule(flash->engine, erase);
}

static void charge(struct op *op)
{
    const struct nand_time *spent = &op->nand.spent;
    uint64_t *ns = op->ledger.ns;
    if (op->nand.traffic == NAND_HOST) {
        ns[FTL_CAUSE_CELL] += spent->cell_ns;
        ns[FTL_CAUSE_BUS] += spent->bus_ns;
        ns[FTL_CAUSE_HOST_IO] += spent->behind_ns[NAND_HOST];
    } else {
        ns[op->cause] += spent->cell_ns + spent->bus_ns + spent->behind_ns[NAND_HOST];
    }
    ns[FTL_CAUSE_GC] += spent->behind_ns[NAND_GC];
    ns[FTL_CAUSE_MAP] += spent->behind_ns[NAND_MAP];
}

static void leave_die(struct flash *flash, struct op *op)
{
    const struct nand_op *nand = &op->nand;
    uint32_t block = nand->address.block;
    if (flash->blocks[block].last_write == op)
        flash->blocks[block].last_write = NULL;
    if (nand->kind == NAND_ERASE)
        finish_erase(flash, block);
    else
        drop_hold(flash, block);
    if (nand->kind == NAND_ERASE && flash->has_write_faults)
        bad_blocks_check_erase(flash, block);
    if (nand->kind == NAND_COPY_BACK)
        drop_hold(flash, nand->source.block);
    if (op->task.ledger)
        charge(op);
}

HOT_PATH static void on_nand_done(void *context, struct nand_op *nand)
{
    struct op *op = CONTAINER_OF(nand, struct op, nand);
    leave_die(context, op);
    op_finish(op);
}

HOT_PATH static void on_decoded(struct timer *timer)
{
    op_finish(CONTAINER_OF(timer, struct op, timer));
}

/* The read's timer takes the place of its NAND operation. */
static void decode(struct flash *flash, struct op *read)
{
    uint32_t units = (read->nand.bytes - 1) / flash->unit_transfer_bytes + 1;
    uint64_t left_ns =
        ecc_decode_ns(flash->ecc, read->nand.plane, units * (uint32_t)flash->settings->unit_bytes,
                      engine_now(flash->engine));
    if (read->task.ledger)
        read->ledger.ns[read->nand.traffic == NAND_HOST ? FTL_CAUSE_CONTROLLER : read->cause] +=
            left_ns;
    read->timer.fire = on_decoded;
    timer_arm(&flash->engine->events, &read->timer, left_ns);
}

/* Stands in for on_nand_done() on flash with a watch or a decoder, so that others pay nothing. */
HOT_PATH static void on_nand_done_with_more(void *context, struct nand_op *nand)
{
    struct flash *flash = context;
    struct op *op = CONTAINER_OF(nand, struct op, nand);
    if (nand->traffic == NAND_GC) {
        struct moving_work *moves = &flash->moves;
        uint64_t work_ns = nand->spent.cell_ns + nand->spent.bus_ns;
        moves->was_last_asked = nand->purpose == NAND_RECLAIM || nand->purpose == NAND_REFRESH;
        moves->all_ns += work_ns;
        moves->asked_ns += moves->was_last_asked ? work_ns : 0;
    }
    leave_die(flash, op);
    if (nand->kind == NAND_READ && flash->ecc)
        decode(flash, op);
    else
        op_finish(op);
}

void flash_init(struct flash *flash, const struct settings *settings, struct engine *engine,
                ftl_policy policies[POLICY_KINDS], const struct counter_store *counters,
                uint64_t seed)
{
    const struct nand_part *part = &settings->nand;
    uint64_t blocks = (part->blocks + part->reserve_blocks) * nand_plane_count(part);
    uint32_t units = settings->physical_units;
    *flash = (struct flash){
        .settings = settings,
        .engine = engine,
        .blocks = table_create(blocks, sizeof *flash->blocks),
        .units_per_page = settings->units_per_page,
        .units_per_block = settings->units_per_block,
        .units_per_nand_page = settings->units_per_page / nand_shot_pages(part),
        .unit_transfer_bytes =
            (uint32_t)(settings->unit_bytes + divide_up(part->oob_bytes * nand_shot_pages(part),
                                                        settings->units_per_page)),
        .hardened = {NO_UNIT},
        .logicals = table_create(units, sizeof *flash->logicals),
        .unit_contents = table_create(units, sizeof *flash->unit_contents),
    };
    if (settings->data == DATA_KEEP)
        flash->sequences = table_create(units, sizeof *flash->sequences);
    cells_init(&flash->cells, part, seed);
    bad_blocks_init(flash);
    nand_array_init(&flash->array, &flash->cells, &engine->events, on_nand_done, flash);
    nand_array_schedule_by(&flash->array, &policies[SCHEDULER_POLICY]);
    contents_init(&flash->contents, settings->unit_bytes, host_memory_bytes() / 10 * 9);
    if (ecc_model_of(settings)) {
        flash_keep_ages(flash);
        flash->ecc = ecc_create(flash, &policies[RETRY_POLICY], counters_of(counters, &ecc_module));
        flash->array.on_done = on_nand_done_with_more;
    }
    if (settings->parity_stripe)
        flash->parity = parity_create(flash, counters_of(counters, &parity_module));
    flash->has_read_faults = flash_may_fail_reads(flash);
    flash->has_long_reads |= flash->parity && flash->has_read_faults;
}

void flash_fail_die(struct flash *flash, uint32_t die)
{
    if (!flash->failed_dies)
        flash->failed_dies = allocate(divide_up(nand_die_count(&flash->settings->nand), 64),
                                      sizeof *flash->failed_dies);
    bit_set(flash->failed_dies, die);
    flash->has_read_faults = flash->has_long_reads = true;
}

void flash_keep_ages(struct flash *flash)
{
    if (!flash->ages)
        flash->ages = ages_create(flash->settings, flash->engine);
    flash->has_long_reads = true;
}

void flash_watch_reads(struct flash *flash, struct read_watch watch)
{
    flash->watch = watch;
    flash->has_long_reads = true;
    flash->array.on_done = on_nand_done_with_more;
}

bool flash_may_fail_reads(const struct flash *flash)
{
    return flash->settings->nand.faults.read_failures > 0 || flash->ecc || flash->failed_dies;
}

void flash_destroy(struct flash *flash)
{
    parity_destroy(flash->parity);
    free(flash->failed_dies);
    ecc_destroy(flash->ecc);
    ages_destroy(flash->ages);
    pool_destroy(&flash->rescues);
    contents_destroy(&flash->contents);
    nand_array_destroy(&flash->array);
    cells_destroy(&flash->cells);
    table_destroy(flash->blocks);
    table_destroy(flash->logicals);
    table_destroy(flash->unit_contents);
    table_destroy(flash->sequences);
}

void flash_drop_unprogrammed(struct flash *flash, uint32_t block)
{
    const struct nand_block *cells = &flash->cells.blocks[block];
    uint32_t kept_pages = cells->finished_pages / nand_shot_pages(flash->cells.part);
    if (flash->blocks[block].has_contents)
        release_contents(flash, flash_page(flash, block, kept_pages),
                         flash->units_per_block - kept_pages * flash->units_per_page);
    for (uint32_t page = 0; flash->cells.part->any_page_order && page < kept_pages; page++) {
        if (flash->blocks[block].has_contents &&
            !flash_is_readable(flash, flash_page(flash, block, page)))
            release_contents(flash, flash_page(flash, block, page), flash->units_per_page);
    }
    if (cells->started_pages == 0 && flash->blocks[block].opened_at)
        flash->blocks[block].opened_at = 0;
}

void flash_cut_power(struct flash *flash)
{
    nand_array_halt(&flash->array);
    if (flash->ecc)
        ecc_halt(flash->ecc);
    pool_destroy(&flash->rescues);
    for (uint32_t block = 0; block < nand_block_count(&flash->settings->nand); block++) {
        struct flash_block *state = &flash->blocks[block];
        if (state->holds || state->last_write) {
            state->holds = 0;
            state->last_write = NULL;
        }
        cells_tear(&flash->cells, block);
        flash_drop_unprogrammed(flash, block);
    }
}

HOT_PATH static void start(struct task *task)
{
    struct op *op = CONTAINER_OF(task, struct op, task);
    struct flash *flash = op->medium;
    if (!flash->has_write_faults || !bad_blocks_intercept(flash, op))
        nand_submit(&flash->array, &op->nand);
}

static struct op *create(struct flash *flash, enum nand_kind kind, struct nand_address address,
                         uint32_t bytes, struct actor actor)
{
    struct op *op = op_create(flash->engine, start, actor.owner, cause_of_class[actor.traffic]);
    op->medium = flash;
    op->nand.meter_ns = actor.meter_ns;
    op->nand.kind = kind;
    op->nand.traffic = actor.traffic;
    op->nand.address = address;
    op->nand.bytes = bytes;
    op->nand.owner = actor.traffic == NAND_HOST ? actor.owner : 0;
    op->nand.queued_ns = TIME_NEVER;
    op->nand.is_closed = op->nand.fails = false;
    op->nand.purpose = (uint8_t)actor.purpose;
    return op;
}

struct op *flash_start_raw(struct flash *flash, const struct nand_op *like)
{
    struct op *op = create(flash, like->kind, like->address, like->bytes,
                           (struct actor){.traffic = like->traffic});
    op->nand.source = like->source;
    op->nand.fails = like->fails;
    flash->blocks[like->address.block].holds++;
    if (like->kind == NAND_COPY_BACK)
        flash->blocks[like->source.block].holds++;
    nand_submit(&flash->array, &op->nand);
    return op;
}

/* What is written with timing off, other than by recovery, was there before the run. */
OFF_THE_HOT_PATH static void open_block(struct flash *flash, uint32_t block)
{
    bool is_new = flash->engine->is_timed || flash->recovery_log;
    flash->blocks[block].opened_at = ++flash->blocks_opened;
    if (flash->ages)
        ages_stamp(flash->ages, block, is_new ? 0 : flash->settings->data_age_ns);
}

static void note_program(struct flash *flash, physical_address page)
{
    if (!flash->blocks[flash_block_of(flash, page)].opened_at)
        open_block(flash, flash_block_of(flash, page));
    flash->programmed_pages++;
}

static void follow_program_of(struct flash *flash, struct op *op, struct nand_address source)
{
    struct flash_block *block = &flash->blocks[source.block];
    block->holds++;
    if (block->last_write && (!cells_are_readable(&flash->cells, source) ||
                              block->last_write->nand.kind == NAND_PARTIAL_PROGRAM))
        task_wait(&op->task, block->last_write);
}

static void become_last_write(struct flash *flash, struct op *op)
{
    struct flash_block *block = &flash->blocks[op->nand.address.block];
    block->holds++;
    if (block->last_write && block->last_write->nand.queued_ns == TIME_NEVER)
        task_wait(&op->task, block->last_write);
    block->last_write = op;
}

static bool takes_no_time(const struct flash *flash, struct actor actor)
{
    return !flash->engine->is_timed || (actor.traffic == NAND_GC && flash->gc_is_instant);
}

static struct op *apply(struct flash *flash, enum nand_kind kind, struct nand_address address,
                        struct nand_address source)
{
    if (flash->recovery_log)
        recovery_log_add(flash->recovery_log, kind, address);
    if (kind == NAND_ERASE)
        finish_erase(flash, address.block);
    nand_apply(&flash->array, kind, address, source);
    if (flash->engine->is_timed) {
        if (kind == NAND_ERASE && flash->has_write_faults)
            bad_blocks_check_erase(flash, address.block);
        flash->array.counters.operations[kind]++;
        flash->array.planes[address.block % flash->array.plane_count].operations[kind]++;
    }
    return NULL;
}

struct op *flash_sense(struct flash *flash, struct nand_address page, uint32_t units,
                       struct actor actor, struct op *after)
{
    struct op *op = create(flash, NAND_READ, page, units * flash->unit_transfer_bytes, actor);
    follow_program_of(flash, op, page);
    return op_launch(op, after);
}

struct op *flash_read(struct flash *flash, physical_address address, uint32_t units,
                      struct actor actor, struct op *after)
{
    struct nand_address page = flash_locate(flash, address);
    flash->read_bytes += units * flash->settings->unit_bytes;
    if (takes_no_time(flash, actor))
        return apply(flash, NAND_READ, page, page);
    return __builtin_expect(flash->has_long_reads, false)
               ? reads_emit(flash, address, units, actor, after)
               : flash_sense(flash, page, units, actor, after);
}

void flash_put(struct flash *flash, physical_address address, struct record record)
{
    flash->logicals[address.unit] = unit_pack(record.logical.unit);
    if (flash->sequences)
        flash->sequences[address.unit] = record.sequence;
    if (!record.contents.slot)
        return;
    contents_retain(&flash->contents, record.contents);
    flash->unit_contents[address.unit] = record.contents;
    flash->has_contents = flash->blocks[flash_block_of(flash, address)].has_contents = true;
}

/* A page stays in the controller's RAM until it and its parity have been programmed. */
OFF_THE_HOT_PATH static bool is_only_on_flash(const struct flash *flash, physical_address address)
{
    return flash_is_readable(flash, address) &&
           (!flash->parity || !parity_holds_data(flash->parity, address) ||
            parity_covers(flash->parity, address));
}

struct read_outcome flash_page_outcome(const struct flash *flash, physical_address address)
{
    const struct nand_faults *faults = &flash->settings->nand.faults;
    struct nand_address page = flash_locate(flash, address);
    struct read_outcome outcome = {0};
    if (faults->read_failures || faults->read_retries)
        outcome = faults_read(&flash->cells, page);
    if (flash->ecc && !ecc_can_correct(flash->ecc, page))
        outcome.is_uncorrectable = true;
    if (outcome.is_uncorrectable || flash_die_has_failed(flash, address))
        outcome.is_uncorrectable = flash->has_read_faults && is_only_on_flash(flash, address);
    return outcome;
}

/* Padding has nothing to lose. */
HOT_PATH OFF_THE_HOT_PATH contents_handle flash_fetch_with_faults(const struct flash *flash,
                                                                  physical_address address)
{
    if (!flash_page_outcome(flash, address).is_uncorrectable)
        return flash_contents(flash, address);
    uint32_t logical = flash_logical(flash, address).unit;
    if (logical == NO_UNIT || logical == flash->hardened.unit)
        return flash_contents(flash, address);
    return flash->parity ? parity_rebuild(flash->parity, address) : LOST;
}

OFF_THE_HOT_PATH void flash_put_copy_with_faults(struct flash *flash, physical_address from,
                                                 physical_address to)
{
    struct record record = flash_record(flash, from);
    contents_handle fetched = flash_fetch_with_faults(flash, from);
    flash->array.counters.lost_units += is_lost(fetched) && !is_lost(record.contents) &&
                                        record.logical.unit < flash->settings->host_units;
    record.contents = fetched;
    flash_put(flash, to, record);
}

struct op *flash_program(struct flash *flash, physical_address page, uint32_t units,
                         struct actor actor, struct op *after)
{
    const struct nand_part *part = &flash->settings->nand;
    struct nand_address address = flash_locate(flash, page);
    for (uint32_t slot = units; slot < flash->units_per_page; slot++)
        flash->logicals[page.unit + slot] = unit_pack(NO_UNIT);
    note_program(flash, page);
    if (takes_no_time(flash, actor))
        return apply(flash, NAND_PROGRAM, address, address);
    struct op *op =
        create(flash, NAND_PROGRAM, address,
               (uint32_t)(part->page_bytes + part->oob_bytes) * nand_shot_pages(part), actor);
    become_last_write(flash, op);
    return op_launch(op, after);
}

void flash_replace_contents(struct flash *flash, physical_address address, contents_handle contents)
{
    struct record record = flash_record(flash, address);
    release_contents(flash, address, 1);
    record.contents = contents;
    flash_put(flash, address, record);
}

void flash_amend(struct flash *flash, physical_address address, contents_handle contents)
{
    if (flash->parity && !is_lost(flash_contents(flash, address)))
        parity_spoil(flash->parity, address);
    flash_replace_contents(flash, address, contents);
}

struct op *flash_program_partly(struct flash *flash, physical_address page, uint32_t bytes,
                                struct actor actor, struct op *after)
{
    struct nand_address address = flash_locate(flash, page);
    if (takes_no_time(flash, actor))
        return apply(flash, NAND_PARTIAL_PROGRAM, address, address);
    struct op *op = create(flash, NAND_PARTIAL_PROGRAM, address, bytes, actor);
    become_last_write(flash, op);
    return op_launch(op, after);
}

bool flash_can_copy_back(const struct flash *flash, physical_address from, physical_address to)
{
    return flash->settings->nand.copy_back &&
           nand_can_copy_back(&flash->array, flash_locate(flash, from), flash_locate(flash, to));
}

struct op *flash_copy_back(struct flash *flash, physical_address from, physical_address to,
                           struct actor actor, struct op *after)
{
    for (uint32_t slot = 0; slot < flash->units_per_page; slot++)
        flash_put_copy(flash, (physical_address){from.unit + slot},
                       (physical_address){to.unit + slot});
    note_program(flash, to);
    flash->read_bytes += flash->settings->nand.page_bytes;
    if (takes_no_time(flash, actor))
        return apply(flash, NAND_COPY_BACK, flash_locate(flash, to), flash_locate(flash, from));
    struct op *op = create(flash, NAND_COPY_BACK, flash_locate(flash, to), 0, actor);
    op->nand.source = flash_locate(flash, from);
    follow_program_of(flash, op, op->nand.source);
    become_last_write(flash, op);
    return op_launch(op, after);
}

static void erase_at_once(struct task *task)
{
    struct op *op = CONTAINER_OF(task, struct op, task);
    struct flash *flash = op->medium;
    flash->blocks[op->nand.address.block].last_write = NULL;
    apply(flash, NAND_ERASE, op->nand.address, op->nand.address);
    op_finish(op);
}

struct op *flash_erase(struct flash *flash, uint32_t block, struct actor actor, struct op *after)
{
    struct nand_address address = {block, 0};
    flash->erased_blocks++;
    if (takes_no_time(flash, actor) && flash->blocks[block].holds == 0)
        return apply(flash, NAND_ERASE, address, address);
    struct op *op = create(flash, NAND_ERASE, address, 0,
                           (struct actor){actor.traffic, 0, actor.meter_ns, actor.purpose});
    op->task.waits = flash->blocks[block].holds > 0;
    if (takes_no_time(flash, actor))
        op->task.run = erase_at_once;
    flash->blocks[block].last_write = op;
    return op_launch(op, after);
}

void flash_sample_dies(const struct flash *flash, uint64_t sample_ns[NAND_CLASSES])
{
    uint64_t now_ns = engine_now(flash->engine);
    for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
        sample_ns[traffic] = busy_ns(&flash->array.all_dies, traffic, now_ns);
}

void flash_share_by_dies(const struct flash *flash, struct ledger *ledger,
                         const uint64_t sample_ns[NAND_CLASSES], ftl_cause host_cause)
{
    uint64_t now_busy_ns[NAND_CLASSES];
    uint64_t weights[CAUSES] = {0};
    flash_sample_dies(flash, now_busy_ns);
    weights[host_cause] = now_busy_ns[NAND_HOST] - sample_ns[NAND_HOST];
    weights[FTL_CAUSE_GC] = now_busy_ns[NAND_GC] - sample_ns[NAND_GC];
    weights[FTL_CAUSE_MAP] = now_busy_ns[NAND_MAP] - sample_ns[NAND_MAP];
    ledger_share(ledger, weights, host_cause, engine_now(flash->engine));
}
