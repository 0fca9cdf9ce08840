/* SPDX-License-Identifier: MIT */
/*
 * Gathers pending units into pages, and decides when a page goes to the scheme.
 *
 * The scheme sorts units into lanes, and a page holds units of one lane and one stream. A full page
 * is held back while the buffer has room, so that rewrites cost nothing. A page is sealed, which
 * hands it to the scheme, under pressure, on a flush, when the drive is idle, or because someone
 * waits for it. Until the scheme places it, a sealed page that is not full still takes units.
 */
#ifndef FTL_BUFFER_H
#define FTL_BUFFER_H

#include "contract/scheme.h"
#include "host/pending.h"

struct buffer_keys {
    uint64_t hold, idle_ns, flushes_when_idle, is_protected, policy;
};

struct buffer_counters {
    uint64_t read_hits, rewrites, padded_units; /* units */
    uint64_t drained_bytes;                     /* the host's, once on flash or replaced here */
};

extern const struct module buffer_module;

/* A writer's place in the queue for the buffer's slots. */
struct slot_claim {
    struct list link;
    struct task *task;
    uint32_t slots; /* promised to it, or 0 */
    uint64_t dies_busy_ns[NAND_CLASSES];
};

/* A task's wait for all earlier writes to be safe. */
struct barrier {
    struct list link;
    struct task *task;
    uint64_t sequence;
};

struct buffer {
    struct page_writer writer;
    struct scheme *scheme;
    struct engine *engine;
    struct flash *flash;
    struct pending *pending;
    const uint64_t *outstanding; /* requests */
    const struct buffer_keys *keys;
    struct buffer_counters *counters;
    struct pool pages;
    struct host_page **filling;        /* by stream and lane */
    struct list full, partial, urgent; /* pages not yet sealed, oldest first */
    struct list claims, barriers;
    uint64_t slots, used_slots, promised_slots;
    uint64_t unsealed_units, hold_units;
    uint64_t safe_pages;   /* that have reached flash so far */
    uint64_t urgent_below; /* units this old are behind a barrier */

    ftl_policy *policy;     /* a plug-in's, or NULL */
    struct op_ref padding;  /* its reads so far, which each page that is sealed has to await */
    struct task pad_lookup; /* takes the retry of a lookup that would have to wait */
    bool is_pad_lookup_busy;
};

void buffer_init(struct buffer *buffer, struct scheme *scheme, struct pending *pending,
                 const uint64_t *outstanding);
void buffer_destroy(struct buffer *buffer);

static inline bool buffer_is_volatile(const struct settings *settings)
{
    const struct buffer_keys *keys = keys_of(settings, &buffer_module);
    return settings->buffer_bytes > 0 && !keys->is_protected;
}

/* Whether there is a buffer, and a power cut loses nothing that is in it. */
static inline bool buffer_is_protected(const struct buffer *buffer)
{
    return buffer->slots > 0 && buffer->keys->is_protected;
}

/*
 * Whether the first `count` units of the chain can be staged now. If not, the claim's task is run
 * again when they can, and must then repeat this call.
 */
bool buffer_claim(struct buffer *buffer, struct slot_claim *claim, const struct pending_unit *chain,
                  uint32_t count);

/* Puts a unit in a page. Set its `waiter` and `has_slot` first. */
void buffer_stage(struct buffer *buffer, struct pending_unit *unit);

/* The same for a unit that must end its page, which is sealed even if it is not full. */
void buffer_stage_last(struct buffer *buffer, struct pending_unit *unit);

/* Seals what the buffer may no longer hold back. Call it after staging the units of a claim. */
void buffer_end_batch(struct buffer *buffer);

/* Seals the partial pages that someone waits for. Call it after a writer's last unit. */
void buffer_seal_urgent(struct buffer *buffer);
void buffer_seal_all(struct buffer *buffer);

/* Adds a wait to the barrier's task, unless every write so far is safe already. */
void buffer_await_all(struct buffer *buffer, struct barrier *barrier);

/* The same for the writes before the unit with this sequence number. */
void buffer_await_older(struct buffer *buffer, struct barrier *barrier, uint64_t sequence);

/* Makes sure that the chain's first `count` units, of one logical page, go into one page. */
void buffer_make_room(struct buffer *buffer, struct pending_unit *chain, uint32_t count);

/* The page must be filling. */
void buffer_seal_page(struct buffer *buffer, struct host_page *page);

/* buffer_policy.c. Only with a plug-in. */

/* The unit has been staged; the page has been sealed. */
void buffer_policy_note_write(struct buffer *buffer, struct pending_unit *unit);
void buffer_policy_note_seal(struct buffer *buffer, struct host_page *page);

/* Has the plug-in choose units, and seals them. The buffer must hold some. */
void buffer_policy_evict(struct buffer *buffer);

#endif
