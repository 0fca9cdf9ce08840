/* SPDX-License-Identifier: MIT */
/* Deriving the dependent keys, and refusing a drive that cannot work. */
#include "config/config.h"
#include "energy/keys.h"
#include "faults.h"
#include "host/host.h"
#include "media/ecc.h"
#include "media/parity.h"
#include "schemes/table.h"
#include "space/space.h"
#include "support/host_memory.h"
#include "support/messages.h"
#include "support/numbers.h"

#include <inttypes.h>

#define MAX_PLANES 65536
#define MAX_UNITS (UINT32_MAX - 1)
#define MAX_SPARE (WHOLE * 99 / 100)
#define TABLE_BYTES_PER_BLOCK 64
#define AUTO_RESERVE_PARTS 50
#define AUTO_RESERVE_LEAST 8 /* so that a few failures do not end a scaled-down drive */
#define GB 1e9

static bool derive_units(struct settings *s, ftl_error *error)
{
    if (s->lba_bytes != SMALL_SECTOR_BYTES && s->lba_bytes != LARGE_SECTOR_BYTES)
        return refuse(error, "host.lba_size must be 512 or 4096.");
    if (s->nand.page_bytes % s->lba_bytes)
        return refuse(error, "nand.page_size (%s) must be a multiple of host.lba_size (%s).",
                      SIZE_TEXT(s->nand.page_bytes), SIZE_TEXT(s->lba_bytes));
    if (scheme_of(s)->zones)
        s->unit_bytes = s->lba_bytes;
    else if (s->unit_bytes == AUTO || !settings_use(s, &space_module))
        s->unit_bytes = s->nand.page_bytes;
    if (s->nand.page_bytes % s->unit_bytes || s->unit_bytes % s->lba_bytes)
        return refuse(error,
                      "ftl.map_unit (%s) must divide nand.page_size (%s) and be a multiple of "
                      "host.lba_size (%s). Setting it to auto works.",
                      SIZE_TEXT(s->unit_bytes), SIZE_TEXT(s->nand.page_bytes),
                      SIZE_TEXT(s->lba_bytes));
    if (s->nand.pages % s->nand.one_shot_pages || s->nand.pages == s->nand.one_shot_pages)
        return refuse(error, "nand.pages must be a multiple of nand.one_shot_pages, and larger.");
    if (s->nand.one_shot_pages > 1 && (s->nand.copy_back || s->nand.partial_programs ||
                                       !(settings_use(s, &space_module) || scheme_of(s)->zones)))
        return refuse(error, "nand.one_shot_pages above 1 needs a page-level scheme or zones, "
                             "nand.copy_back=off and nand.partial_programs=0.");
    uint64_t shot_bytes = s->nand.page_bytes * s->nand.one_shot_pages;
    if (s->buffer_bytes && s->buffer_bytes < shot_bytes)
        return refuse(error, "buffer.size (%s) must be 0 or hold at least a page (%s).",
                      SIZE_TEXT(s->buffer_bytes), SIZE_TEXT(shot_bytes));
    uint64_t planes = s->nand.channels * s->nand.ways * s->nand.dies * s->nand.planes;
    if (planes > MAX_PLANES)
        return refuse(error,
                      "nand.channels, nand.ways, nand.dies and nand.planes make %" PRIu64
                      " planes; use at most %d.",
                      planes, MAX_PLANES);
    s->pages_per_block = (uint32_t)(s->nand.pages / s->nand.one_shot_pages);
    s->units_per_page = (uint32_t)(shot_bytes / s->unit_bytes);
    s->units_per_block = s->units_per_page * s->pages_per_block;
    return true;
}

static bool derive_capacity(struct settings *s, ftl_error *error)
{
    uint64_t row_pages = nand_plane_count(&s->nand) * s->nand.pages;
    uint64_t data_pages = parity_row_pages(s) * s->nand.one_shot_pages; /* of a row */
    uint64_t page_units = s->nand.page_bytes / s->unit_bytes;
    uint64_t shown = WHOLE - s->spare;
    uint128 blocks = s->nand.blocks;
    uint128 host_pages = blocks * data_pages * shown / WHOLE;
    bool by_capacity = s->capacity_bytes != AUTO;
    if (by_capacity) {
        uint128 shown_per_row = (uint128)data_pages * shown;
        host_pages = divide_up(s->capacity_bytes, s->nand.page_bytes);
        blocks = (host_pages * WHOLE + shown_per_row - 1) / shown_per_row;
    }
    if (blocks * row_pages * page_units > MAX_UNITS)
        return refuse(error,
                      "the flash would be %.0f GB, and map units of %s address at most %.0f GB. "
                      "Lower %s, or raise ftl.map_unit and nand.page_size.",
                      (double)(blocks * row_pages) * (double)s->nand.page_bytes / GB,
                      SIZE_TEXT(s->unit_bytes), (double)(MAX_UNITS * s->unit_bytes) / GB,
                      by_capacity ? "ftl.capacity" : "nand.blocks");
    if (host_pages == 0)
        return refuse(error, "ftl.spare leaves the host no page. Lower it, or raise nand.blocks.");

    s->nand.blocks = (uint64_t)blocks;
    s->capacity_bytes = (uint64_t)host_pages * s->nand.page_bytes;
    s->physical_units = (uint32_t)(blocks * row_pages * page_units);
    s->host_units = (uint32_t)(host_pages * page_units);
    s->logical_units = (uint32_t)min_u64(
        s->host_units + divide_up(s->host_units, trim_region_units(s)), MAX_UNITS);
    return true;
}

static bool derive_cells(struct settings *s, ftl_error *error)
{
    struct nand_part *part = &s->nand;
    for (size_t type = 0; type < COUNT_OF(part->upper_read_ns); type++) {
        if (part->upper_read_ns[type] == AUTO)
            part->upper_read_ns[type] = part->read_ns;
        if (part->upper_program_ns[type] == AUTO)
            part->upper_program_ns[type] = part->program_ns;
    }
    if (part->any_page_order &&
        (part->one_shot_pages > 1 || part->partial_programs + 1 >= PAGE_IS_HOLE))
        return refuse(error,
                      "nand.page_order=any needs nand.one_shot_pages=1, and "
                      "nand.partial_programs below %d.",
                      PAGE_IS_HOLE - 1);
    if (nand_has_slc(part) && (part->bits_per_cell == 1 || nand_slc_pages(part) == 0))
        return refuse(error,
                      "%s needs nand.bits_per_cell above 1, and at least that many "
                      "programs in a block.",
                      part->slc_rows ? "slc.blocks" : "slc.dynamic");
    return true;
}

static void derive_facts(const struct settings *settings, uint64_t *facts)
{
    facts[FTL_LOGICAL_UNITS] = settings->logical_units;
    facts[FTL_PAGE_UNITS] = settings->units_per_page;
    facts[FTL_CHANNELS] = settings->nand.channels;
    facts[FTL_WAYS] = settings->nand.ways;
    facts[FTL_DIES] = settings->nand.dies;
    facts[FTL_PLANES] = settings->nand.planes;
    facts[FTL_NAND_BLOCK_UNITS] = settings->units_per_block;
    facts[FTL_NAND_BLOCKS] = nand_block_count(&settings->nand);
    facts[FTL_UNIT_BYTES] = settings->unit_bytes;
    facts[FTL_BUFFER_UNITS] = settings->buffer_bytes / settings->unit_bytes;
    const struct read_cache_keys *cache = keys_of(settings, &read_cache_module);
    facts[FTL_READ_CACHE_UNITS] = cache->bytes / settings->unit_bytes;
}

static bool derive(struct settings *settings, ftl_error *error)
{
    struct policy_table *policies = policies_of(settings);
    const ftl_policy_type *map = policies->chosen[MAP_POLICY];
    const struct zone_ops *zones = scheme_of(settings)->zones;
    settings->scheme_name = map ? map->name : scheme_of(settings)->name;
    if (!config_scale_blocks(settings, error) || !derive_units(settings, error) ||
        !derive_cells(settings, error) || !parity_check_stripe(settings, error) ||
        !(zones ? zones->derive_capacity : derive_capacity)(settings, error))
        return false;
    if (zones && policies->chosen[BUFFER_POLICY])
        return refuse(error,
                      "buffer.policy=%s cannot go with ftl.scheme=zoned, whose writes must "
                      "reach flash in order.",
                      policies->chosen[BUFFER_POLICY]->name);
    derive_facts(settings, policies->facts);
    return scheme_of(settings)->configure(settings, error);
}

static bool resolve_faults(struct settings *s, ftl_error *error)
{
    struct nand_part *part = &s->nand;
    uint64_t factory_bad = faults_factory_bad_per_plane(part);
    uint64_t sectors = s->capacity_bytes / s->lba_bytes;
    if (part->reserve_blocks == AUTO)
        part->reserve_blocks =
            factory_bad + max_u64(part->blocks / AUTO_RESERVE_PARTS, AUTO_RESERVE_LEAST);
    if (part->reserve_blocks <= factory_bad)
        return refuse(
            error,
            "the factory's bad blocks would use up ftl.reserve_blocks. Set it to at least %" PRIu64
            ".",
            factory_bad + 1);
    if ((part->blocks + part->reserve_blocks) * nand_plane_count(part) > MAX_UNITS)
        return refuse(
            error, "the drive has too many blocks. Lower ftl.reserve_blocks, or raise nand.pages.");
    if (part->faults.failing_block != AUTO && part->faults.failing_block >= nand_block_count(part))
        return refuse(error, "fault.failing_block must be below %" PRIu64 ", the number of blocks.",
                      nand_block_count(part));
    uint64_t unreadable_lba = host_keys_of(s)->unreadable_lba;
    if (unreadable_lba != AUTO && unreadable_lba >= sectors)
        return refuse(error,
                      "fault.unreadable_lba must be below %" PRIu64 ", the number of sectors.",
                      sectors);
    return true;
}

static bool resolve_atomic_writes(const struct settings *s, ftl_error *error)
{
    uint64_t bytes = host_keys_of(s)->atomic_bytes;
    const struct buffer_keys *buffer = keys_of(s, &buffer_module);
    if (bytes == 0)
        return true;
    if ((bytes & (bytes - 1)) || bytes < s->lba_bytes)
        return refuse(error,
                      "host.atomic_write_size must be 0, or a power of two from host.lba_size up.");
    uint64_t page_bytes = (uint64_t)s->unit_bytes * s->units_per_page;
    bool is_within_a_page =
        page_bytes % bytes == 0 && (bytes % s->unit_bytes == 0 || s->unit_bytes % bytes == 0);
    return is_within_a_page || (s->buffer_bytes && buffer->is_protected) ||
           refuse(error,
                  "host.atomic_write_size (%s) must divide what one program writes (%s), in whole "
                  "map units. Lower it, or give the drive a buffer with buffer.protected=on.",
                  SIZE_TEXT(bytes), SIZE_TEXT(page_bytes));
}

static bool resolve_commits(const struct settings *s, ftl_error *error)
{
    const struct commit_keys *commit = keys_of(s, &commit_module);
    return !s->parity_stripe || !commit->completes_word_lines ||
           refuse(error, "parity.stripe above 0 needs flush.word_lines=off: a flush closes its "
                         "stripe instead.");
}

static bool resolve_read_cache(const struct settings *s, ftl_error *error)
{
    const struct read_cache_keys *cache = keys_of(s, &read_cache_module);
    uint64_t least_bytes = cache->ahead_bytes + s->nand.page_bytes * (cache->ahead_bytes ? 2 : 1);
    return cache->bytes == 0 || cache->bytes >= least_bytes ||
           refuse(error, "read_cache.size (%s) must be 0, or at least %s: %s.",
                  SIZE_TEXT(cache->bytes), SIZE_TEXT(least_bytes),
                  cache->ahead_bytes ? "read_cache.ahead and two pages" : "a page");
}

static bool has_enough_spare(const struct settings *settings)
{
    return settings->logical_units <= scheme_of(settings)->max_logical_units(settings);
}

uint64_t config_least_spare(const struct ftl_config *config, struct settings *at_least_spare)
{
    uint64_t least = AUTO;
    for (uint64_t low = 0, high = MAX_SPARE + 1; low < high;) {
        struct settings trial = config->given;
        ftl_error ignored;
        trial.spare = (low + high) / 2;
        bool is_derived = derive(&trial, &ignored);
        if (is_derived && !has_enough_spare(&trial)) {
            low = trial.spare + 1;
            continue;
        }
        high = trial.spare; /* a drive too extreme to derive has too much spare */
        if (is_derived) {
            least = high;
            *at_least_spare = trial;
        }
    }
    return least;
}

static void name_keys_that_take_blocks(const struct ftl_config *config, ftl_error *error)
{
    FOR_EACH_KEY (row, &config->catalog) {
        uint64_t blocks = option_get(row, &config->given);
        if (row->takes_blocks && blocks != AUTO && blocks > row->min &&
            !catalog_why_unused(&config->catalog, row, &config->given))
            message_append(error, " Lowering %s (%" PRIu64 ") also makes room.", row->key, blocks);
    }
}

static void name_most_handles(const struct ftl_config *config, ftl_error *error)
{
    uint64_t given = fdp_keys_of(&config->given)->handles;
    for (uint64_t handles = given; handles > 1;) {
        struct settings trial = config->given;
        ftl_error ignored;
        fdp_keys_of(&trial)->handles = --handles;
        if (derive(&trial, &ignored) && has_enough_spare(&trial)) {
            message_append(error,
                           " fdp.handles=%" PRIu64 " is too many for this spare: at most %" PRIu64
                           " fit.",
                           given, handles);
            return;
        }
    }
}

static bool refuse_spare(const struct ftl_config *config, ftl_error *error)
{
    const struct settings *s = &config->resolved;
    struct settings legal;
    uint64_t least = config_least_spare(config, &legal);
    refuse(error,
           "ftl.spare=%s leaves garbage collection too little room with %" PRIu64
           " blocks a plane. ",
           format_value(OPTION_SHARE, s->spare).text, s->nand.blocks);
    if (least == AUTO)
        message_append(error, "No spare is enough: raise nand.blocks or ftl.capacity.");
    else if (config->given.capacity_bytes == AUTO)
        message_append(error,
                       "Set ftl.spare to at least %s, which gives the largest legal capacity, "
                       "%" PRIu64 " bytes; or raise nand.blocks.",
                       format_value(OPTION_SHARE, least).text, legal.capacity_bytes);
    else
        message_append(error, "Set ftl.spare to at least %s, or raise ftl.capacity.",
                       format_value(OPTION_SHARE, least).text);
    name_most_handles(config, error);
    name_keys_that_take_blocks(config, error);
    return false;
}

uint64_t settings_policy_bytes(const struct settings *settings)
{
    uint64_t bytes = 0;
    for (enum policy_kind kind = 0; kind < POLICY_KINDS; kind++) {
        ftl_policy policy = policy_chosen(settings, kind);
        if (policy_chosen_as(settings, policy.type) == kind)
            bytes += policy_state_bytes(&policy);
    }
    return bytes;
}

uint64_t settings_table_bytes(const struct settings *s)
{
    uint64_t unit_bits = 32 + 1 + (s->data == DATA_KEEP ? 64 + 32 : 0);
    return s->physical_units * unit_bits / 8 + nand_block_count(&s->nand) * TABLE_BYTES_PER_BLOCK +
           scheme_of(s)->host_bytes(s) + settings_policy_bytes(s) + handles_table_bytes(s);
}

uint64_t settings_contents_bytes(const struct settings *s)
{
    return s->data == DATA_KEEP ? s->physical_units * s->unit_bytes : 0;
}

/* The tables take addresses at once, and memory as the drive fills. */
static bool settings_fit_in(const struct settings *s, uint64_t available_bytes, ftl_error *error)
{
    uint64_t needed = settings_table_bytes(s);
    if (needed <= available_bytes)
        return true;
    return refuse(
        error,
        "the drive cannot be filled: its tables would need %.1f GB of memory, and this machine has "
        "%.1f GB. Lower ftl.capacity or nand.blocks, or raise ftl.map_unit%s.",
        (double)needed / GB, (double)available_bytes / GB,
        s->data == DATA_KEEP ? ", or set media.data=none" : "");
}

bool ftl_config_fits_in_memory(const ftl_config *config, ftl_error *error)
{
    return config->is_resolved ? settings_fit_in(&config->resolved, host_memory_bytes(), error)
                               : refuse(error, "the configuration has not been resolved.");
}

static bool check_unused(const struct ftl_config *config, bool allow_unused, ftl_error *error)
{
    const struct settings *given = &config->given;
    if (!allow_unused && !config_uses_its_plugins(config, error))
        return false;
    FOR_EACH_KEY (row, &config->catalog) {
        if (!allow_unused && config_is_unused(config, row))
            return refuse(error, "%s would have no effect: it applies only %s.", row->key,
                          catalog_why_unused(&config->catalog, row, given));
    }
    FOR_EACH_KEY (row, &config->catalog) {
        const char *applies = catalog_why_unused(&config->catalog, row, given);
        if (row->is_feature && applies && option_get(row, given))
            return refuse(error, "%s has no use for %s, which applies only %s. Set %s=%s.",
                          scheme_of(given)->name, row->key, applies, row->key,
                          option_format(row, 0).text);
    }
    return true;
}

bool ftl_config_resolve(ftl_config *config, bool allow_unused, ftl_error *error)
{
    config->is_resolved = false;
    if (!check_unused(config, allow_unused, error))
        return false;
    config->resolved = config->given;
    config->is_resolved =
        derive(&config->resolved, error) &&
        (has_enough_spare(&config->resolved) || refuse_spare(config, error)) &&
        resolve_faults(&config->resolved, error) && ecc_configure(&config->resolved, error) &&
        reclaim_configure(&config->resolved, error) &&
        resolve_atomic_writes(&config->resolved, error) &&
        resolve_commits(&config->resolved, error) && resolve_read_cache(&config->resolved, error) &&
        energy_check_keys(&config->resolved, error) &&
        settings_fit_in(&config->resolved, host_address_space_bytes(), error);
    return config->is_resolved;
}
