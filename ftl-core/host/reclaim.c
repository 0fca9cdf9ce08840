/* SPDX-License-Identifier: MIT */
#include "host/reclaim.h"

#include "host/host.h"
#include "media/ecc.h"
#include "support/memory.h"
#include "support/messages.h"

#define ASK_AGAIN_NS 1000000 /* how soon refresh goes back to a scheme that was busy */

struct reclaim_keys {
    uint64_t reads, retries;
};

struct reclaim {
    struct host *host;
    void (*enter_next)(struct request *request);
    request_done_fn *on_done_next;

    /* Refresh. */
    struct timer timer;
    bool is_armed;
    uint32_t age_s;
    uint32_t next_block, oldest_s; /* of this pass: the earliest stamp that was not yet due */
    uint64_t due_s;                /* by the clock of ages */
    uint64_t work_when_refused;
};

CONDITION(retries_reads, struct reclaim_keys,
          settings->nand.faults.read_retries > 0 || ecc_model_of(settings),
          "with an errors.model, or fault.read_retries above 0");

static const struct option keys[] = {
    {KEY("reclaim.reads", struct reclaim_keys, reads, COUNT, "0"), RANGE(0, MOST),
     .help = "Read reclaim empties a block after this many reads of its pages; 0 is never."},
    {KEY("ftl.reclaim_retries", struct reclaim_keys, retries, COUNT, "0"), RANGE(0, MOST),
     .condition = &retries_reads,
     .help = "Read reclaim empties a block in which a read needed this many retries; 0 is never."},
    {SHARED_KEY("refresh.age", refresh_ns, TIME, "0"), RANGE(0, OLDEST_NS),
     .help = "Refresh empties a block whose data is this old, such as 90d; 0 is never."},
    {0},
};

const struct module reclaim_module = {.keys = keys, .keys_size = sizeof(struct reclaim_keys)};

bool reclaim_configure(const struct settings *settings, ftl_error *error)
{
    return settings->refresh_ns % NS_PER_SECOND == 0 ||
           refuse(error, "refresh.age must be whole seconds, in which ages are kept.");
}

static void reclaim_block(void *context, uint32_t block)
{
    struct reclaim *reclaim = context;
    struct scheme *scheme = reclaim->host->scheme;
    scheme->type->relocate(scheme, block, NAND_RECLAIM);
}

/* A scheme that refuses twice while flash does nothing waits for the host, so refresh does too. */
static void ask_again_later(struct reclaim *reclaim)
{
    const struct flash *flash = reclaim->host->flash;
    const uint64_t *working = flash->array.all_dies.holders;
    uint64_t work = flash->programmed_pages + flash->read_bytes + flash->erased_blocks + 1;
    reclaim->is_armed = work != reclaim->work_when_refused ||
                        working[NAND_HOST] + working[NAND_GC] + working[NAND_MAP] > 0;
    reclaim->work_when_refused = work;
    if (reclaim->is_armed)
        timer_arm(&flash->engine->events, &reclaim->timer, ASK_AGAIN_NS);
}

static void continue_pass(struct timer *timer)
{
    struct reclaim *reclaim = CONTAINER_OF(timer, struct reclaim, timer);
    struct host *host = reclaim->host;
    struct ages *ages = host->flash->ages;
    uint32_t now_s = ages_clock_s(ages);
    reclaim->is_armed = false;
    if (host->power->is_shutting_down || power_is_out(host->power))
        return;
    if (reclaim->next_block == 0)
        reclaim->oldest_s = now_s;
    for (; reclaim->next_block < nand_block_count(&host->settings->nand); reclaim->next_block++) {
        uint32_t block = reclaim->next_block;
        uint32_t written_s = ages->blocks[block].written_s;
        if (!host->flash->blocks[block].opened_at)
            continue;
        if (now_s - written_s < reclaim->age_s) {
            reclaim->oldest_s = (uint32_t)min_u64(reclaim->oldest_s, written_s);
        } else if (host->scheme->type->relocate(host->scheme, block, NAND_REFRESH)) {
            reclaim->work_when_refused = 0;
        } else {
            ask_again_later(reclaim);
            return;
        }
    }
    reclaim->next_block = 0;
    reclaim->due_s = (uint64_t)reclaim->oldest_s + reclaim->age_s;
}

void reclaim_check_ages(struct reclaim *reclaim)
{
    struct flash *flash = reclaim->host->flash;
    if (!reclaim->age_s || reclaim->is_armed || ages_clock_s(flash->ages) < reclaim->due_s)
        return;
    reclaim->is_armed = true;
    timer_arm(&flash->engine->events, &reclaim->timer, 0);
}

HOT_PATH static void enter(struct request *request)
{
    struct reclaim *reclaim = request->host->reclaim;
    request->moves_at_entry = request->host->flash->moves;
    reclaim_check_ages(reclaim);
    reclaim->enter_next(request);
}

/*
 * Dies know these moves as GC's. So a request's wait for GC is shared out by the work that each
 * kind finished while the request was in the drive; or if none did, it goes to the last that had.
 */
static void on_done(const struct request *request, const ftl_completion *completion)
{
    const struct moving_work *now = &request->host->flash->moves, *then = &request->moves_at_entry;
    uint64_t *ns = ((struct request *)request)->ledger.ns;
    if (ns[FTL_CAUSE_GC] > 0) {
        uint64_t all_ns = now->all_ns - then->all_ns;
        ns[FTL_CAUSE_RECLAIM] =
            all_ns
                ? (uint64_t)((uint128)ns[FTL_CAUSE_GC] * (now->asked_ns - then->asked_ns) / all_ns)
                : ns[FTL_CAUSE_GC] * now->was_last_asked;
        ns[FTL_CAUSE_GC] -= ns[FTL_CAUSE_RECLAIM];
    }
    request->host->reclaim->on_done_next(request, completion);
}

struct reclaim *reclaim_create(struct host *host)
{
    const struct reclaim_keys *own = keys_of(host->settings, &reclaim_module);
    if (!own->reads && !own->retries && !host->settings->refresh_ns)
        return NULL;
    struct reclaim *reclaim = allocate(1, sizeof *reclaim);
    *reclaim = (struct reclaim){
        .host = host,
        .enter_next = host->commands.enter,
        .on_done_next = host->on_done,
        .timer.fire = continue_pass,
        .age_s = (uint32_t)(host->settings->refresh_ns / NS_PER_SECOND),
    };
    if (own->reads || host->settings->refresh_ns)
        flash_keep_ages(host->flash);
    host->commands.enter = enter;
    host->on_done = on_done;
    flash_watch_reads(host->flash, (struct read_watch){own->reads ? own->reads : UINT64_MAX,
                                                       own->retries ? own->retries : UINT64_MAX,
                                                       reclaim_block, reclaim});
    return reclaim;
}
