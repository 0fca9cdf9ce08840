/* SPDX-License-Identifier: MIT */
/* One instance of a hybrid scheme: its queue of pages, and the flash work that all share. */
#include "schemes/hybrid/hybrid.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>

static struct actor merger(const struct instance *instance)
{
    return (struct actor){.traffic = NAND_GC, .purpose = instance->purpose};
}

struct erasure {
    struct task task;
    struct instance *instance;
    uint32_t first, count;
    struct actor actor;
    void (*on_erased)(struct instance *instance, uint32_t first);
};

struct copy {
    physical_address from, to;
};

static void start_erasure(struct erasure *erasure, bool is_awaited);

static void start_put_off_erasures(struct instance *instance)
{
    for (struct task *task; (task = task_queue_take(&instance->put_off));)
        start_erasure(CONTAINER_OF(task, struct erasure, task), false);
}

static uint64_t now_of(const struct instance *instance)
{
    return engine_now(instance->flash->engine);
}

static void note_longest(const struct instance *instance, uint64_t *start_ns, uint64_t *longest_ns)
{
    if (*start_ns != TIME_NEVER)
        *longest_ns = max_u64(*longest_ns, now_of(instance) - *start_ns);
    *start_ns = TIME_NEVER;
}

/* A page that lost the race to flash against a newer version must not enter the map. */
static bool write_first(struct instance *instance, struct host_page *page)
{
    if (instance->stall_start_ns == TIME_NEVER)
        instance->stall_start_ns = now_of(instance);
    if (!page->units[0]->is_superseded)
        return instance->hybrid->steps->write(instance, *(uint32_t *)page->scheme_data, page);
    instance_program(instance, page, NOWHERE);
    return true;
}

OFF_THE_HOT_PATH static void empty_requested(struct instance *instance)
{
    physical_address valid = hybrid_first_valid(instance->hybrid, unit_unpack(instance->requested));
    if (is_mapped(valid)) {
        instance->purpose = instance->requested_for;
        instance->hybrid->steps->evict(instance, instance_logical_at(instance, valid));
        instance->purpose = NAND_PLAIN;
    } else {
        instance->requested = unit_pack(NO_UNIT);
        relocations_for(instance->hybrid->scheme.context.counters, instance->requested_for)->runs++;
    }
}

static void run(struct task *task)
{
    struct instance *instance = CONTAINER_OF(task, struct instance, task);
    const struct hybrid_steps *steps = instance->hybrid->steps;
    note_longest(instance, &instance->merge_start_ns, &instance->counters->longest_merge_ns);
    instance->is_stepping = true;
    while (task->waits == 0 && instance->is_running) {
        if (steps->tidy && steps->tidy(instance))
            continue;
        if (instance->requested) {
            empty_requested(instance);
            continue;
        }
        struct host_page *page = LIST_FIRST(&instance->waiting, struct host_page, link);
        instance->is_running = page != NULL;
        if (page && write_first(instance, page)) {
            note_longest(instance, &instance->stall_start_ns,
                         &instance->counters->longest_stall_ns);
            start_put_off_erasures(instance);
        }
    }
    instance->is_stepping = false;
    /* No write is coming, or it needs one of those very blocks. */
    if (!instance->is_running || instance->awaiting_blocks.first)
        start_put_off_erasures(instance);
}

void instance_add_page(struct instance *instance, struct host_page *page)
{
    list_append(&instance->waiting, &page->link);
    if (!instance->is_running) {
        instance->is_running = true;
        run(&instance->task);
    }
}

void instance_stripe(struct instance *instance, uint32_t width)
{
    const struct settings *settings = instance->flash->settings;
    const struct nand_part *part = &settings->nand;
    uint32_t chip_planes = (uint32_t)(part->dies * part->planes);
    uint32_t ways = instance->shape.planes / instance->shape.channels / chip_planes;
    uint64_t first_chip = instance->number;
    uint64_t split = hybrid_keys_of(settings)->split;
    if (split == SPLIT_WC || split == SPLIT_HWC)
        first_chip =
            instance->number % part->channels * part->ways + instance->number / part->channels;

    for (uint32_t index = 0; index < instance->shape.planes; index++) {
        uint32_t turn = index / width;
        uint64_t die = turn % part->dies;
        uint64_t plane = turn / part->dies % part->planes;
        uint32_t way = turn / chip_planes % ways;
        uint32_t channel = turn / chip_planes / ways * width + index % width;
        instance->planes[index] =
            (uint32_t)((first_chip + channel * part->ways + way) * chip_planes +
                       die * part->planes + plane);
    }
}

void instance_init(struct instance *instance, struct hybrid *hybrid, uint32_t number)
{
    const struct scheme_context *context = &hybrid->scheme.context;
    *instance = (struct instance){
        .hybrid = hybrid,
        .flash = context->flash,
        .shared_counters = context->counters,
        .counters = counters_of(context->counter_store, &hybrid_module),
        .shape = hybrid->shape,
        .number = number,
        .planes = allocate(hybrid->shape.planes, sizeof *instance->planes),
        .task = {.run = run},
        .merge_start_ns = TIME_NEVER,
        .stall_start_ns = TIME_NEVER,
        .free_storage = table_create(hybrid->shape.blocks, sizeof *instance->free_storage),
        .held_copies = allocate(hybrid->shape.block_pages, sizeof *instance->held_copies),
    };
    list_init(&instance->waiting);
    pool_init(&instance->erasures, sizeof(struct erasure));
    instance_stripe(instance, instance->shape.channels);
    free_blocks_init(&instance->free, instance->free_storage, 0, instance->shape.blocks,
                     block_choice_of(context->settings));
}

void instance_release(struct instance *instance)
{
    pool_destroy(&instance->erasures);
    table_destroy(instance->free_storage);
    free(instance->held_copies);
    free(instance->planes);
}

void instance_validate(struct instance *instance, physical_address address)
{
    bit_set(instance->hybrid->valid, address.unit);
    if (instance->hybrid->spent)
        bit_set(instance->hybrid->spent, address.unit);
    instance->mapped_pages++;
}

void instance_invalidate(struct instance *instance, physical_address address)
{
    ENSURE(instance_is_valid(instance, address));
    bit_clear(instance->hybrid->valid, address.unit);
    instance->mapped_pages--;
}

/* Later erases wait for `programs`. */
static void note_programs(struct instance *instance, struct op *programs)
{
    instance->emitted = op_remember(op_join(op_recall(instance->emitted), programs, 0));
}

void instance_program(struct instance *instance, struct host_page *page, physical_address to)
{
    list_remove(&page->link);
    ledger_charge(&page->ledger, FTL_CAUSE_GC, now_of(instance));
    /* A superseded page has no program, and is safe once the newer version is. */
    struct op *safe = op_recall(instance->emitted);
    if (is_mapped(to)) {
        unit_supersede_older(page->units[0]);
        instance_validate(instance, to);
        flash_put(instance->flash, to, page->units[0]->record);
        safe = flash_program(instance->flash, to, 1,
                             (struct actor){.traffic = NAND_HOST, .owner = page->task.owner}, NULL);
        note_programs(instance, safe);
    }
    host_page_program(page, to, safe);
}

struct op *instance_copy(struct instance *instance, physical_address from, physical_address to)
{
    struct flash *flash = instance->flash;
    instance_validate(instance, to);
    if (instance->purpose != NAND_PLAIN)
        relocations_for(instance->hybrid->scheme.context.counters, instance->purpose)
            ->moved_units++;
    /* VBP-FAST's GC, which runs beside the instance, is no merge. */
    if (instance->hybrid->keys->copies_serially && instance->is_stepping) {
        instance->held_copies[instance->held_count++] = (struct copy){from, to};
        instance->held_reads =
            op_join(instance->held_reads, flash_read(flash, from, 1, merger(instance), NULL), 0);
        return NULL;
    }
    if (flash_can_copy_back(flash, from, to))
        return flash_copy_back(flash, from, to, merger(instance), NULL);
    flash_put_copy(flash, from, to);
    return flash_program(flash, to, 1, merger(instance),
                         flash_read(flash, from, 1, merger(instance), NULL));
}

struct op *instance_end_copies(struct instance *instance, struct op *copies)
{
    struct flash *flash = instance->flash;
    for (uint32_t index = 0; index < instance->held_count; index++) {
        struct copy copy = instance->held_copies[index];
        flash_put_copy(flash, copy.from, copy.to);
        copies = op_join(
            copies, flash_program(flash, copy.to, 1, merger(instance), instance->held_reads), 0);
    }
    instance->held_count = 0;
    instance->held_reads = NULL;
    note_programs(instance, copies);
    return copies;
}

void instance_finish_merge(struct instance *instance, enum merge_kind kind, struct op *copies)
{
    instance->counters->merges[kind]++;
    if (task_wait(&instance->task, copies))
        instance->merge_start_ns = now_of(instance);
}

static void finish_erasure(struct task *task)
{
    struct erasure *erasure = CONTAINER_OF(task, struct erasure, task);
    struct instance *instance = erasure->instance;
    erasure->on_erased(instance, erasure->first);
    pool_give(&instance->erasures, erasure);
    task_wake_all(instance->flash->engine, &instance->awaiting_blocks, FTL_CAUSE_GC);
}

static void start_erasure(struct erasure *erasure, bool is_awaited)
{
    struct instance *instance = erasure->instance;
    struct op *after = op_join(op_recall(instance->emitted),
                               is_awaited ? op_recall(instance->last_erase) : NULL, 0);
    for (uint32_t index = erasure->first; index < erasure->first + erasure->count; index++) {
        uint32_t block = instance_block(instance, index);
        if (flash_is_blank(instance->flash, block))
            continue;
        for (uint32_t page = 0; instance->hybrid->spent && page < instance->shape.block_pages;
             page++)
            bit_clear(instance->hybrid->spent, flash_page(instance->flash, block, page).unit);
        struct op *erase = flash_erase(instance->flash, block, erasure->actor, after);
        task_wait(&erasure->task, erase);
        if (is_awaited) {
            task_wait(&instance->task, erase);
            instance->last_erase = op_remember(erase);
        }
    }
    if (erasure->task.waits == 0)
        finish_erasure(&erasure->task);
}

void instance_erase(struct instance *instance, uint32_t first, uint32_t count,
                    void (*on_erased)(struct instance *instance, uint32_t first))
{
    struct erasure *erasure = pool_take(&instance->erasures);
    *erasure = (struct erasure){{.run = finish_erasure}, instance, first, count,
                                merger(instance),        on_erased};
    bool is_of_merge = instance->is_stepping && count == 1 && instance->flash->engine->is_timed;
    uint64_t rule = is_of_merge ? instance->hybrid->keys->erase_rule : ERASE_AT_ONCE;
    if (rule == ERASE_AFTER_WRITE)
        task_queue_append(&instance->put_off, &erasure->task);
    else
        start_erasure(erasure, rule == ERASE_IN_MERGE);
}
