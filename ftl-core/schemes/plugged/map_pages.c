/* SPDX-License-Identifier: MIT */
/* A plug-in's pages on flash, which live in a cached map's store. */
#include "schemes/plugged/plugged_map.h"

#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

static size_t page_bytes(const struct map_pages *pages)
{
    return (size_t)pages->store.shape.page_entries * ENTRY_BYTES;
}

static void write_queued(struct task *task)
{
    struct plugged_ftl *ftl = CONTAINER_OF(task, struct plugged_ftl, pages.writer);
    struct map_pages *pages = &ftl->pages;
    for (struct queued_page *first;
         (first = LIST_FIRST(&pages->queue, struct queued_page, link));) {
        if (!store_reserve(&pages->store, task))
            return;
        store_write(&pages->store, first->page, first->words,
                    (struct actor){NAND_MAP, 0, &pages->counters->update_ns, NAND_PLAIN}, NULL);
        pages->counters->updates++;
        pages->all[first->page].queued = NULL;
        list_remove(&first->link);
        free(first); // NOLINT(clang-analyzer-unix.Malloc): it has left the list
    }
    if (!ftl->recovered)
        task_wake_all(ftl->level.scheme.context.engine, &ftl->held_up, FTL_CAUSE_MAP);
}

void map_pages_init(struct plugged_ftl *ftl)
{
    const struct scheme_context *context = &ftl->level.scheme.context;
    struct map_pages *pages = &ftl->pages;
    store_init(&pages->store, context, cached_map_shape(context->settings).store);
    pages->store.data = &ftl->level.space;
    if (map_keys_of(context->settings)->shares_pool)
        shared_pool_init(&pages->pool, &ftl->level.space, &pages->store.space);
    pages->counters = counters_of(context->counter_store, &cached_map_module);
    pages->all = table_create(pages->store.shape.pages, sizeof *pages->all);
    pages->writer.run = write_queued;
}

void map_pages_destroy(struct map_pages *pages)
{
    for (struct list *link = pages->queue.next, *next; link != &pages->queue; link = next) {
        next = link->next;
        free(CONTAINER_OF(link, struct queued_page, link));
    }
    table_destroy(pages->all);
    shared_pool_destroy(&pages->pool);
    store_destroy(&pages->store);
}

static struct plugged_ftl *owner_of(const ftl_policy *policy, const char *call, uint32_t page)
{
    struct plugged_ftl *ftl = plugged_caller(policy, call);
    if (page >= ftl->pages.store.shape.pages)
        policy_broke_rule(policy, "called %s() for page %u, and `pages` gave it %u.", call, page,
                          ftl->pages.store.shape.pages);
    return ftl;
}

bool ftl_map_read_page(ftl_policy *policy, uint32_t page, void *bytes)
{
    struct plugged_ftl *ftl = owner_of(policy, __func__, page);
    struct map_pages *pages = &ftl->pages;
    struct translation_store *store = &pages->store;
    struct map_page *own = &pages->all[page];
    struct access *access = ftl->access;
    memset(bytes, 0, page_bytes(pages));
    if (own->queued)
        memcpy(bytes, own->queued->words, page_bytes(pages));
    if (own->queued || !own->is_written)
        return true;

    access->after = flash_read(
        store->context.flash, (physical_address){unit_unpack(store->directory[page].address)},
        store->page_units,
        (struct actor){NAND_MAP, access->owner, &pages->counters->load_ns, NAND_PLAIN},
        access->after);
    own->read = op_remember(access->after);
    pages->counters->loads++;
    ftl->has_missed = true;
    if (store_is_unreadable(store, page))
        return false;
    store_decode(store, page, 0, store->shape.page_entries, store->image);
    memcpy(bytes, store->image, page_bytes(pages));
    return true;
}

void ftl_map_write_page(ftl_policy *policy, uint32_t page, const void *bytes)
{
    struct plugged_ftl *ftl = owner_of(policy, __func__, page);
    struct map_pages *pages = &ftl->pages;
    struct map_page *own = &pages->all[page];
    if (++ftl->page_writes > FTL_MAX_MAP_WRITES)
        policy_broke_rule(policy, "wrote more than %d pages in one step.", FTL_MAX_MAP_WRITES);
    bool is_first = list_is_empty(&pages->queue);
    if (!own->queued) {
        own->queued = allocate(1, sizeof *own->queued + page_bytes(pages));
        own->queued->page = page;
        list_append(&pages->queue, &own->queued->link);
    }
    memcpy(own->queued->words, bytes, page_bytes(pages));
    own->is_written = true;
    if (is_first)
        write_queued(&pages->writer);
}

void ftl_map_await_page(ftl_policy *policy, uint32_t page)
{
    struct plugged_ftl *ftl = owner_of(policy, __func__, page);
    struct op *read = op_recall(ftl->pages.all[page].read);
    ftl->pages.counters->merged_misses += read && !ftl->has_missed;
    ftl->has_missed |= read != NULL;
    ftl->access->after = op_join(ftl->access->after, read, ftl->access->owner);
}

void ftl_map_scan(ftl_policy *policy, uint32_t first_unit, uint32_t count, uint32_t *places)
{
    struct plugged_ftl *ftl = owner_of(policy, __func__, 0);
    uint32_t units = ftl->level.scheme.context.settings->logical_units;
    store_rebuild(&ftl->pages.store, first_unit, count, places);
    for (uint64_t index = 0; index < count; index++) {
        if (ftl->recovered && first_unit + index < units)
            places[index] = ftl->recovered[first_unit + index];
        places[index] = plugged_place_of(ftl, (physical_address){unit_unpack(places[index])});
    }
    ftl->access->after = store_scan(&ftl->pages.store, ftl->access->owner, ftl->access->after);
}
