/* SPDX-License-Identifier: MIT */
#include "schemes/cached-map/translation_store.h"

#include "media/recovery_log.h"
#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

#define PROGRAM_SLOTS_PER_DIE 4

static physical_address address_of(const struct translation_store *store, uint32_t page)
{
    return (physical_address){unit_unpack(store->directory[page].address)};
}

static size_t unit_bytes(const struct translation_store *store)
{
    return store->context.settings->unit_bytes;
}

static size_t log_start(const struct translation_store *store)
{
    return (size_t)store->shape.page_entries * ENTRY_BYTES;
}

static void copy_out(struct translation_store *store, physical_address page, size_t offset,
                     size_t bytes, void *into)
{
    struct flash *flash = store->context.flash;
    for (uint8_t *out = into; bytes > 0;) {
        physical_address unit = {page.unit + (uint32_t)(offset / unit_bytes(store))};
        size_t within = offset % unit_bytes(store);
        size_t piece = min_u64(bytes, unit_bytes(store) - within);
        contents_copy(&flash->contents, flash_contents(flash, unit), within, piece, out);
        out += piece;
        offset += piece;
        bytes -= piece;
    }
}

static void decode_at(struct translation_store *store, physical_address page, uint32_t first,
                      uint32_t count, uint32_t *entries)
{
    copy_out(store, page, (size_t)first * ENTRY_BYTES, (size_t)count * ENTRY_BYTES, entries);
    uint8_t *log = (uint8_t *)store->image + log_start(store);
    uint32_t log_bytes = store->shape.log_bytes;
    copy_out(store, page, log_start(store), log_bytes, log);

    uint16_t pairs;
    for (uint32_t at = 0; at + LOG_HEADER_BYTES <= log_bytes;
         at += store_log_unit_bytes(&store->shape, pairs)) {
        memcpy(&pairs, log + at, sizeof pairs);
        if (pairs == 0)
            break;
        ENSURE(at + store_log_unit_bytes(&store->shape, pairs) <= log_bytes);
        const uint8_t *pair = log + at + LOG_HEADER_BYTES;
        for (uint32_t left = pairs; left > 0; left--, pair += LOG_PAIR_BYTES) {
            uint16_t offset;
            memcpy(&offset, pair, sizeof offset);
            if (offset - first < count)
                memcpy(&entries[offset - first], pair + sizeof offset, ENTRY_BYTES);
        }
    }
}

OFF_THE_HOT_PATH void store_rebuild(const struct translation_store *store, uint32_t first_logical,
                                    uint32_t count, uint32_t *entries)
{
    const struct flash *flash = store->context.flash;
    memset(entries, 0, count * sizeof *entries);
    for (physical_address at = {0}; at.unit < flash->settings->physical_units; at.unit++) {
        if (space_is_valid(store->data, at) &&
            flash_logical(flash, at).unit - first_logical < count)
            entries[flash_logical(flash, at).unit - first_logical] = unit_pack(at.unit);
    }
}

OFF_THE_HOT_PATH struct op *store_scan(struct translation_store *store, uint64_t owner,
                                       struct op *after)
{
    struct map_counters *counters = counters_of(store->context.counter_store, &cached_map_module);
    struct recovery_log scan;
    recovery_log_init(&scan, store->context.flash);
    recovery_log_scan_all(&scan);
    after =
        op_serve(store->context.engine, &store->scanner, scan.end_ns, FTL_CAUSE_MAP, owner, after);
    recovery_log_destroy(&scan);
    counters->rebuilds++;
    return after;
}

void store_decode(struct translation_store *store, uint32_t page, uint32_t first, uint32_t count,
                  uint32_t *entries)
{
    if (store_is_unreadable(store, page))
        store_rebuild(store, page * store->shape.page_entries + first, count, entries);
    else if (is_mapped(address_of(store, page)))
        decode_at(store, address_of(store, page), first, count, entries);
    else
        memset(entries, 0, count * sizeof *entries);
}

struct op *store_read(struct translation_store *store, uint32_t page, struct actor actor,
                      struct op *after)
{
    if (!is_mapped(address_of(store, page)))
        return after;
    struct op *read =
        flash_read(store->context.flash, address_of(store, page), store->page_units, actor, after);
    return store_is_unreadable(store, page) ? store_scan(store, actor.owner, read) : read;
}

static contents_handle store_image_unit(struct translation_store *store, uint32_t slot)
{
    return contents_store(&store->context.flash->contents,
                          (uint8_t *)store->image + slot * unit_bytes(store));
}

/* Every unit of the NAND page carries the translation page's number, so GC moves them as one. */
static void put_image(struct translation_store *store, uint32_t page, physical_address to)
{
    struct flash *flash = store->context.flash;
    memset((uint8_t *)store->image + log_start(store), 0,
           store->page_units * unit_bytes(store) - log_start(store));
    for (uint32_t slot = 0; slot < flash->units_per_page; slot++, to.unit++) {
        struct record record = {
            .logical = {store->context.settings->logical_units + page},
            .contents = slot < store->page_units ? store_image_unit(store, slot) : ZEROES,
        };
        flash_put(flash, to, record);
        contents_release(&flash->contents, record.contents);
    }
}

bool store_reserve(struct translation_store *store, struct task *retry)
{
    struct op *oldest = op_recall(store->programs[store->next_program]);
    if (oldest) {
        if (retry)
            task_wait(retry, oldest);
        return false;
    }
    const struct allocation *stripe = &store->stripe;
    uint32_t planes = store->context.flash->array.plane_count;
    for (uint32_t left = planes; left > 0; left--) {
        store->next_plane = plane_in_lane(stripe, 0, store->turn);
        if (space_room(&store->space, store->next_plane, 0) == ROOM_NOW)
            return true;
        store->turn = ring_next(store->turn, planes);
    }
    if (retry)
        task_park(&store->awaiting_room, retry);
    return false;
}

static struct op *note_program(struct translation_store *store, struct op *program)
{
    store->programs[store->next_program] = op_remember(program);
    store->next_program = ring_next(store->next_program, store->program_slots);
    return program;
}

struct op *store_write(struct translation_store *store, uint32_t page, const uint32_t *entries,
                       struct actor actor, struct op *after)
{
    struct flash *flash = store->context.flash;
    physical_address old = address_of(store, page);
    physical_address to = space_take_new_page(&store->space, store->next_plane, 0);
    store->turn = ring_next(store->turn, flash->array.plane_count);
    if (entries != store->image)
        memcpy(store->image, entries, log_start(store));
    put_image(store, page, to);
    struct op *program = flash_program(flash, to, flash->units_per_page, actor, after);

    store->directory[page] = (struct directory_entry){.address = unit_pack(to.unit)};
    for (uint32_t slot = 0; slot < flash->units_per_page; slot++) {
        space_validate(&store->space, (physical_address){to.unit + slot});
        if (!is_mapped(old))
            continue;
        space_invalidate(&store->space, (physical_address){old.unit + slot});
        /* Old pages may fill all of a shared pool, and would take as much of the host's memory. */
        if (store->space.pool)
            flash_amend(flash, (physical_address){old.unit + slot}, ZEROES);
    }
    space_settle_new_page(&store->space, to);
    return note_program(store, program);
}

void store_write_untimed(struct translation_store *store, uint32_t page, const uint32_t *entries)
{
    struct task retry = {.run = task_do_nothing};
    while (!store_reserve(store, &retry))
        engine_settle(store->context.engine);
    store_write(store, page, entries, (struct actor){.traffic = NAND_MAP}, NULL);
}

struct op *store_append(struct translation_store *store, uint32_t page,
                        const struct change *changes, uint32_t count, struct actor actor,
                        struct op *after)
{
    struct flash *flash = store->context.flash;
    struct directory_entry *entry = &store->directory[page];
    physical_address address = address_of(store, page);
    uint32_t bytes = store_log_unit_bytes(&store->shape, count);
    size_t start = log_start(store) + entry->log_bytes;
    ENSURE(count > 0 && entry->log_bytes + bytes <= store->shape.log_bytes);

    copy_out(store, address, 0, store->page_units * unit_bytes(store), store->image);
    uint8_t *out = (uint8_t *)store->image + start;
    memcpy(out, &(uint16_t){(uint16_t)count}, LOG_HEADER_BYTES);
    for (out += LOG_HEADER_BYTES; count > 0; count--, changes++, out += LOG_PAIR_BYTES) {
        memcpy(out, &(uint16_t){(uint16_t)changes->offset}, sizeof(uint16_t));
        memcpy(out + sizeof(uint16_t), &changes->entry, ENTRY_BYTES);
    }
    for (uint32_t slot = (uint32_t)(start / unit_bytes(store));
         slot * unit_bytes(store) < start + bytes; slot++) {
        contents_handle amended = store_image_unit(store, slot);
        flash_amend(flash, (physical_address){address.unit + slot}, amended);
        contents_release(&flash->contents, amended);
    }
    entry->log_bytes += bytes;
    entry->log_units++;
    return note_program(store, flash_program_partly(flash, address, bytes, actor, after));
}

static void put_replayed(void *context, physical_address from, physical_address to)
{
    struct translation_store *store = context;
    decode_at(store, from, 0, store->shape.page_entries, store->image);
    put_image(store,
              flash_logical(store->context.flash, from).unit -
                  store->context.settings->logical_units,
              to);
}

static bool commit_moves(void *context, struct move *moves, uint32_t count, struct access *access)
{
    (void)access;
    struct translation_store *store = context;
    uint32_t units = store->context.flash->units_per_page;
    for (const struct move *first = moves; first < moves + count; first += units) {
        uint32_t page = first->logical.unit - store->context.settings->logical_units;
        if (address_of(store, page).unit != first->from.unit)
            continue;
        store->directory[page] = (struct directory_entry){.address = unit_pack(first->to.unit)};
        for (const struct move *move = first; move < first + units; move++)
            space_move(&store->space, move->from, move->to);
    }
    return true;
}

static void on_room(void *context, uint32_t group)
{
    (void)group;
    struct translation_store *store = context;
    task_wake_all(store->context.engine, &store->awaiting_room, FTL_CAUSE_MAP);
}

struct space_layout store_layout(const struct settings *settings)
{
    struct gc_keys gc = *(const struct gc_keys *)keys_of(settings, &space_module);
    if (!map_keys_of(settings)->shares_pool)
        gc.span = SPAN_PLANE;
    gc.foreground_blocks = gc.background_blocks = 1;
    gc.idle_blocks = gc.is_paced = gc.wear_spread = gc.trigger = 0;
    uint32_t rows = (uint32_t)map_keys_of(settings)->blocks;
    return (struct space_layout){
        .first_row = (uint32_t)settings->nand.blocks - rows,
        .rows = rows,
        .gc = gc,
        .streams = HOST_AND_GC,
    };
}

void store_init(struct translation_store *store, const struct scheme_context *context,
                struct store_shape shape)
{
    const struct settings *settings = context->settings;
    uint32_t page_units =
        (uint32_t)divide_up(map_keys_of(settings)->page_bytes, settings->unit_bytes);
    uint32_t slots = PROGRAM_SLOTS_PER_DIE * nand_die_count(&settings->nand);
    *store = (struct translation_store){
        .context = *context,
        .shape = shape,
        .page_units = page_units,
        .directory = table_create(shape.pages, sizeof *store->directory),
        .stripe = allocation_of(&settings->nand, ALLOCATION_F),
        .programs = allocate(slots, sizeof *store->programs),
        .program_slots = slots,
        .image = allocate(page_units, settings->unit_bytes),
    };
    struct space_layout layout = store_layout(settings);
    space_init(&store->space, context, &layout);
    struct map_counters *counters = counters_of(context->counter_store, &cached_map_module);
    store->space.on_room = on_room;
    store->space.context = store;
    struct collector_client client = {
        .map = {.commit = commit_moves,
                .when = COMMIT_AT_ONCE,
                .put_page = shape.log_bytes ? put_replayed : NULL},
        .context = store,
        .actor = {.traffic = NAND_MAP, .meter_ns = &counters->gc_ns},
        .counts = {[REASON_GC] = {&counters->gc_runs, &counters->gc_moved_units}},
    };
    collector_init(&store->collector, &store->space, &client);
}

void store_destroy(struct translation_store *store)
{
    collector_destroy(&store->collector);
    space_destroy(&store->space);
    table_destroy(store->directory);
    free(store->programs);
    free(store->image);
}

static void resume_page(struct translation_store *store, physical_address address)
{
    uint32_t page =
        flash_logical(store->context.flash, address).unit - store->context.settings->logical_units;
    ENSURE(page < store->shape.pages);
    struct directory_entry *entry = &store->directory[page];
    entry->address = unit_pack(address.unit);
    for (uint16_t pairs; (uint32_t)entry->log_bytes + LOG_HEADER_BYTES <= store->shape.log_bytes;
         entry->log_units++) {
        copy_out(store, address, log_start(store) + entry->log_bytes, sizeof pairs, &pairs);
        if (pairs == 0)
            break;
        entry->log_bytes += store_log_unit_bytes(&store->shape, pairs);
    }
}

static void resume(struct translation_store *store, const struct checkpoint *checkpoint)
{
    const struct flash *flash = store->context.flash;
    space_resume(&store->space, checkpoint);
    uint32_t first_row = store->space.pool ? 0 : store->space.layout.first_row;
    physical_address address = flash_page(flash, first_row * flash->array.plane_count, 0);
    for (; address.unit < flash->settings->physical_units; address.unit += flash->units_per_page) {
        if (space_is_valid(&store->space, address))
            resume_page(store, address);
    }
}

void store_reopen(struct translation_store *store, const struct recovered *recovered)
{
    if (recovered->checkpoint)
        resume(store, recovered->checkpoint);
    else
        space_recover(&store->space, NULL);
}

void store_recover(struct translation_store *store, const struct recovered *recovered)
{
    store_reopen(store, recovered);
    uint32_t page_entries = store->shape.page_entries;
    uint32_t *entries = allocate(page_entries, sizeof *entries);
    for (uint32_t page = 0; page < store->shape.pages; page++) {
        const uint32_t *wanted = &recovered->l2p[(size_t)page * page_entries];
        size_t bytes =
            min_u64(page_entries, store->context.settings->logical_units - page * page_entries) *
            sizeof *entries;
        store_decode(store, page, 0, page_entries, entries);
        if (memcmp(entries, wanted, bytes) == 0)
            continue;
        memcpy(entries, wanted, bytes);
        store_write_untimed(store, page, entries);
    }
    free(entries);
}

void store_check(const struct translation_store *store)
{
    const struct flash *flash = store->context.flash;
    uint64_t stored = 0;
    for (uint32_t page = 0; page < store->shape.pages; page++) {
        physical_address address = address_of(store, page);
        if (!is_mapped(address))
            continue;
        ENSURE(space_is_valid(&store->space, address) && flash_is_readable(flash, address));
        ENSURE(flash_logical(flash, address).unit == flash->settings->logical_units + page);
        stored++;
    }
    space_check(&store->space, stored * flash->units_per_page);
}
