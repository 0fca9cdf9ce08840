/* SPDX-License-Identifier: MIT */
#include "contract/host_page.h"

#include "contract/scheme.h"
#include "support/fatal.h"

size_t host_page_bytes(const struct scheme *scheme)
{
    return sizeof(struct host_page) +
           scheme->context.flash->units_per_page * sizeof(struct unit_version *) +
           divide_up(scheme->page_data_bytes, sizeof(uint64_t)) * sizeof(uint64_t);
}

void host_page_open(struct host_page *page, struct page_writer *writer, uint32_t lane)
{
    page->writer = writer;
    page->state = PAGE_FILLING;
    page->lane = lane;
    page->count = page->mapped = 0;
    page->is_urgent = false;
    page->scheme_data = &page->units[writer->scheme->context.flash->units_per_page];
}

/* The page's task. It runs when the page has been sealed, and whenever a wait of its has ended. */
static void advance(struct task *task)
{
    struct host_page *page = CONTAINER_OF(task, struct host_page, task);
    struct scheme *scheme = page->writer->scheme;
    struct op *map_work = NULL;
    switch (page->state) {
    case PAGE_SEALED:
        page->state = PAGE_QUEUED;
        scheme->type->write(scheme, page);
        return;
    case PAGE_PROGRAMMING:
        page->state = PAGE_MAPPING;
        if (scheme->type->on_programmed)
            scheme->type->on_programmed(scheme, page);
        /* fall through */
    case PAGE_MAPPING:
        if (scheme->type->commit && !scheme->type->commit(scheme, page, &map_work))
            return;
        page->state = PAGE_SAFE;
        if (task_wait(task, map_work))
            return;
        /* fall through */
    case PAGE_SAFE:
        page->writer->on_safe(page);
        return;
    default:
        fatal_bug("a page's task ran while the page was filling or queued");
    }
}

void host_page_seal(struct host_page *page, uint64_t owner)
{
    struct engine *engine = page->writer->scheme->context.engine;
    page->state = PAGE_SEALED;
    page->task = (struct task){.run = advance, .owner = owner, .ledger = &page->ledger};
    ledger_open(&page->ledger, engine_now(engine));
    task_schedule(engine, &page->task);
}

void host_page_program(struct host_page *page, physical_address address, struct op *program)
{
    page->state = PAGE_PROGRAMMING;
    page->address = address;
    if (!task_wait(&page->task, program))
        task_schedule(page->writer->scheme->context.engine, &page->task);
}
