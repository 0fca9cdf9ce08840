/* SPDX-License-Identifier: MIT */
/*
 * `radix`: a page-level scheme whose map is a directory of leaves. A leaf exists only while it maps
 * something, so the controller's RAM follows the data that is stored, and a trim gives it back.
 */
#include "schemes/page-level/page_level.h"

#include "support/memory.h"

#include <stdlib.h>

struct radix_keys {
    uint64_t leaf_entries;
};

struct radix_counters {
    uint64_t leaves_made;
};

static const struct option keys[] = {
    {KEY("radix.leaf_entries", struct radix_keys, leaf_entries, COUNT, "256"), RANGE(1, 65536),
     .help = "Map entries in one leaf."},
    {0},
};

static void report(struct figures *out, const void *own, const struct settings *settings)
{
    (void)settings;
    const struct radix_counters *counters = own;
    put_count(out, "radix.leaves_made", counters->leaves_made);
}

static const struct module radix_module = {
    .applies = "to ftl.scheme=radix",
    .keys = keys,
    .keys_size = sizeof(struct radix_keys),
    .counters_size = sizeof(struct radix_counters),
    .report = report,
};

struct leaf {
    uint32_t mapped;
    uint32_t entries[]; /* packed, so that 0 is NOWHERE */
};

struct radix {
    struct page_level level; /* first: the log, its placement and its GC */
    struct radix_counters *counters;
    struct leaf **directory;
    uint64_t leaf_entries, leaves;
};

static uint64_t leaf_entries(const struct settings *settings)
{
    const struct radix_keys *own = keys_of(settings, &radix_module);
    return own->leaf_entries;
}

static uint64_t leaf_bytes(uint64_t entries)
{
    return sizeof(struct leaf) + entries * sizeof(uint32_t);
}

static uint64_t directory_size(const struct settings *settings)
{
    return divide_up(settings->logical_units, leaf_entries(settings));
}

static physical_address get(const struct radix *radix, logical_address logical)
{
    const struct leaf *leaf = radix->directory[logical.unit / radix->leaf_entries];
    return leaf ? (physical_address){unit_unpack(leaf->entries[logical.unit % radix->leaf_entries])}
                : NOWHERE;
}

static void set(struct radix *radix, logical_address logical, physical_address address)
{
    struct leaf **leaf = &radix->directory[logical.unit / radix->leaf_entries];
    if (!*leaf) {
        *leaf = allocate(1, leaf_bytes(radix->leaf_entries));
        radix->counters->leaves_made++;
        radix->leaves++;
    }
    uint32_t *entry = &(*leaf)->entries[logical.unit % radix->leaf_entries];
    (*leaf)->mapped += is_mapped(address) - (*entry != 0);
    *entry = unit_pack(address.unit);
    if ((*leaf)->mapped == 0) {
        free(*leaf);
        *leaf = NULL;
        radix->leaves--;
    }
}

/* The map is in RAM, so none of the next three ever has to wait. */
static bool lookup(struct scheme *scheme, logical_address logical, struct access *access,
                   physical_address *found)
{
    (void)access;
    scheme->context.counters->map_hits++;
    *found = get((struct radix *)scheme, logical);
    return true;
}

static bool update(struct scheme *scheme, logical_address logical, physical_address address,
                   struct access *access, physical_address *old)
{
    lookup(scheme, logical, access, old);
    set((struct radix *)scheme, logical, address);
    return true;
}

/* The host may have rewritten a unit while GC was copying it. Then the copy is garbage. */
static bool commit_moves(void *scheme, struct move *moves, uint32_t count, struct access *access)
{
    (void)access;
    struct radix *radix = scheme;
    for (const struct move *move = moves; move < moves + count; move++) {
        if (get(radix, move->logical).unit == move->from.unit) {
            set(radix, move->logical, move->to);
            space_move(&radix->level.space, move->from, move->to);
        }
    }
    return true;
}

static struct scheme *create(const struct scheme_context *context)
{
    static const struct page_map map = {.update = update, .gc = {.commit = commit_moves}};
    struct radix *radix = allocate(1, sizeof *radix);
    page_level_init(&radix->level, context, &map, (uint32_t)context->settings->nand.blocks);
    radix->counters = counters_of(context->counter_store, &radix_module);
    radix->leaf_entries = leaf_entries(context->settings);
    radix->directory = allocate(directory_size(context->settings), sizeof(struct leaf *));
    return &radix->level.scheme;
}

static void destroy(struct scheme *scheme)
{
    struct radix *radix = (struct radix *)scheme;
    for (uint64_t index = 0; index < directory_size(scheme->context.settings); index++)
        free(radix->directory[index]);
    free(radix->directory);
    page_level_release(&radix->level);
    free(radix);
}

static void recover(struct scheme *scheme, struct recovered *recovered)
{
    struct radix *radix = (struct radix *)scheme;
    page_level_recover(&radix->level, recovered);
    for (uint32_t unit = 0; unit < scheme->context.settings->logical_units; unit++) {
        if (recovered->l2p[unit])
            set(radix, (logical_address){unit},
                (physical_address){unit_unpack(recovered->l2p[unit])});
    }
}

static uint64_t ram_bytes(const struct settings *settings, uint64_t leaves)
{
    return directory_size(settings) * sizeof(struct leaf *) +
           leaves * leaf_bytes(leaf_entries(settings));
}

static uint64_t host_bytes(const struct settings *settings)
{
    return ram_bytes(settings, directory_size(settings));
}

static struct scheme_status status(const struct scheme *scheme)
{
    const struct radix *radix = (const struct radix *)scheme;
    struct scheme_status status = page_level_status(&radix->level);
    status.ram_bytes = ram_bytes(scheme->context.settings, radix->leaves);
    return status;
}

const struct scheme_type radix_scheme = {
    .name = "radix",
    .modules = MODULES(PAGE_LEVEL_MODULES, &radix_module),
    RAM_MAP_STEPS,
    .configure = space_configure,
    .host_bytes = host_bytes,
    .create = create,
    .destroy = destroy,
    .lookup = lookup,
    .recover = recover,
    .status = status,
};
