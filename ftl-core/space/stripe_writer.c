/* SPDX-License-Identifier: MIT */
#include "space/stripe_writer.h"

#include "space/allocation.h"
#include "support/messages.h"

enum { OF_HOST, OF_GC, STREAMS };

struct open_stripe {
    struct stripe place; /* in the first plane */
    uint32_t pages;      /* 0 if none is open */
    struct actor actor;  /* of its first page */
    struct op *whole;    /* waits for its programs, and for the stripe before; NULL if untimed */
    struct op_ref before, last_program;
};

struct stripe_writer {
    struct space *space;
    struct parity *parity;
    struct open_stripe stripes[STREAMS];

    /* For closing the host's stripe early. */
    struct task watch;
    struct timer timeout;
    uint64_t timeout_ns;
    enum { RESTING, WATCHING, TIMING } state;
    bool is_urgent;
    const struct page_writer *buffer;
};

bool stripe_writer_configure(struct settings *settings, ftl_error *error)
{
    struct gc_keys *gc = keys_of(settings, &space_module);
    struct allocation_keys *allocation = keys_of(settings, &allocation_module);
    const struct policy_table *policies = policies_of(settings);
    const struct {
        bool is_in_the_way;
        const char *remedy, *reason;
    } obstacles[] = {
        {settings->nand.slc_rows, "slc.blocks=0", "all blocks of a row must be alike"},
        {settings->nand.has_slc_mode, "slc.dynamic=off", "all rows must be alike"},
        {settings->nand.copy_back, "nand.copy_back=off", "the controller must see each page"},
        {gc->is_inline, "gc.inline=off", "GC has stripes of its own"},
        {fdp_keys_of(settings)->handles, "fdp.handles=0", "the host has one open stripe"},
        {streams_layout(settings).follows_separation, "ftl.separation=host-gc",
         "the host has one open stripe"},
        {policies->chosen[ALLOCATION_POLICY], "a built-in ftl.allocation",
         "pages go to the dies in the stripe's order"},
    };
    for (size_t index = 0; index < COUNT_OF(obstacles); index++) {
        if (obstacles[index].is_in_the_way)
            return refuse(error, "parity.stripe above 0 needs %s: %s.", obstacles[index].remedy,
                          obstacles[index].reason);
    }
    gc->span = SPAN_DRIVE;
    allocation->strategy = ALLOCATION_F;
    allocation->waits_for_idle = false;
    return true;
}

/* Stripes */

static void finish_stripe(struct task *task)
{
    op_finish(CONTAINER_OF(task, struct op, task));
}

static uint32_t pages_left_in(const struct stripe_writer *writer, const struct open_stripe *stripe)
{
    return (stripe->place.members - 1) * writer->parity->planes - stripe->pages;
}

static void program_parity(struct stripe_writer *writer, struct open_stripe *stripe)
{
    struct parity *parity = writer->parity;
    uint32_t skipped = pages_left_in(writer, stripe);
    parity->counters->short_stripes += skipped > 0;
    parity->counters->skipped_pages +=
        (uint64_t)skipped * nand_shot_pages(parity->flash->cells.part);
    for (struct stripe place = stripe->place; place.plane < min_u64(parity->planes, stripe->pages);
         place.plane++) {
        uint32_t count = (uint32_t)divide_up(stripe->pages - place.plane, parity->planes);
        struct op *program = parity_program(parity, place, count, stripe->actor);
        if (stripe->whole)
            task_wait(&stripe->whole->task, program);
    }
    if (stripe->whole)
        stripe->whole->task.waits--;
    stripe->before = op_remember(stripe->whole);
    stripe->pages = 0;
}

/* The pages that are left in the stripe are passed over, and stay erased. */
static void close_early(struct stripe_writer *writer, uint32_t stream)
{
    struct open_stripe *stripe = &writer->stripes[stream];
    if (stripe->pages == 0)
        return;
    uint32_t skipped = pages_left_in(writer, stripe);
    program_parity(writer, stripe);
    space_skip_pages(writer->space, stream, skipped);
}

static void open_stripe(struct stripe_writer *writer, struct open_stripe *stripe,
                        physical_address first, struct actor actor, bool is_timed)
{
    stripe->place = parity_stripe_of(writer->parity, first);
    stripe->actor = actor;
    stripe->whole = NULL;
    if (!is_timed)
        return;
    stripe->whole =
        op_create(writer->space->flash->engine, finish_stripe, actor.owner, FTL_CAUSE_CELL);
    stripe->whole->task.waits = 1; /* until it is closed */
    task_wait(&stripe->whole->task, op_recall(stripe->before));
}

/* Returns what makes the page safe. */
static struct op *add(struct stripe_writer *writer, struct open_stripe *stripe,
                      physical_address address, struct actor actor, struct op *program)
{
    if (stripe->pages++ == 0)
        open_stripe(writer, stripe, address, actor, program != NULL);
    if (stripe->whole)
        task_wait(&stripe->whole->task, program);
    stripe->last_program = op_remember(program);
    if (pages_left_in(writer, stripe) == 0)
        program_parity(writer, stripe);
    return stripe->whole;
}

OFF_THE_HOT_PATH void stripe_writer_add_copy(struct stripe_writer *writer, physical_address address,
                                             struct actor actor, struct op *program)
{
    add(writer, &writer->stripes[OF_GC], address, actor, program);
}

OFF_THE_HOT_PATH struct op *stripe_writer_end_copies(struct stripe_writer *writer)
{
    close_early(writer, OF_GC);
    return op_recall(writer->stripes[OF_GC].before);
}

void stripe_writer_leave(struct stripe_writer *writer, uint32_t stream)
{
    if (writer->stripes[stream].pages > 0)
        program_parity(writer, &writer->stripes[stream]);
}

/* The host's stripe */

/* Pages that wait for GC will fill the stripe, so it waits with them. */
static bool is_awaited(const struct stripe_writer *writer)
{
    return (writer->is_urgent || (writer->buffer && writer->buffer->has_waiters(writer->buffer))) &&
           !writer->space->groups->is_awaited;
}

static void close_for_host(struct stripe_writer *writer)
{
    writer->state = RESTING;
    close_early(writer, OF_HOST);
}

static void on_timeout(struct timer *timer)
{
    close_for_host(CONTAINER_OF(timer, struct stripe_writer, timeout));
}

/* While earlier pages are on their way, their end may let the buffer send more. */
static void watch(struct task *task)
{
    struct stripe_writer *writer = CONTAINER_OF(task, struct stripe_writer, watch);
    const struct open_stripe *stripe = &writer->stripes[OF_HOST];
    if (stripe->pages > 0) {
        task_wait(task, op_recall(stripe->before));
        if (task_wait(task, op_recall(stripe->last_program)))
            return;
    }
    if (stripe->pages == 0 || is_awaited(writer)) {
        close_for_host(writer);
    } else {
        writer->state = TIMING;
        timer_arm(&writer->space->flash->engine->events, &writer->timeout, writer->timeout_ns);
    }
}

static void start_watching(struct stripe_writer *writer)
{
    struct engine *engine = writer->space->flash->engine;
    if (writer->state == TIMING)
        timer_cancel(&engine->events, &writer->timeout);
    if (writer->state != WATCHING)
        task_schedule(engine, &writer->watch);
    writer->state = WATCHING;
}

OFF_THE_HOT_PATH struct op *stripe_writer_add_new(struct stripe_writer *writer,
                                                  const struct host_page *page,
                                                  physical_address address, struct op *program)
{
    struct open_stripe *stripe = &writer->stripes[OF_HOST];
    bool is_journal = page->count == 0;
    struct actor actor = {.traffic = is_journal ? NAND_MAP : NAND_HOST, .owner = page->task.owner};
    writer->is_urgent = (writer->is_urgent && stripe->pages > 0) || page->is_urgent || is_journal;
    if (!is_journal)
        writer->buffer = page->writer;
    struct op *whole = add(writer, stripe, address, actor, program);
    if (whole)
        start_watching(writer);
    return whole;
}

void stripe_writer_hasten(struct stripe_writer *writer)
{
    if (!writer->space->flash->engine->is_timed)
        close_early(writer, OF_HOST);
    else if (writer->state == TIMING && is_awaited(writer))
        start_watching(writer);
}

struct stripe_writer *stripe_writer_create(struct space *space)
{
    if (!space->flash->parity)
        return NULL;
    const struct parity_keys *own = keys_of(space->flash->settings, &parity_module);
    struct stripe_writer *writer = allocate(1, sizeof *writer);
    *writer = (struct stripe_writer){
        .space = space,
        .parity = space->flash->parity,
        .watch.run = watch,
        .timeout.fire = on_timeout,
        .timeout_ns = own->timeout_ns,
    };
    return writer;
}
