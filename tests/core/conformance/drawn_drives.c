/* SPDX-License-Identifier: MIT */
/*
 * Drives drawn from the catalog of keys, so that a new key is drawn too, under drawn loads.
 * Whatever resolves must run to the end, return what was written, and keep its promises.
 * NVME_FTL_SEED picks one drive.
 */
#include "conformance/model.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 40
#define MOST_UNITS 6000
#define MOST_WRITTEN_UNITS 12000
#define UNKNOWN UINT32_MAX /* a sector that a cut, or a refused change, has left in doubt */

/* Values for keys whose range is mostly too large to run, or illegal. Other keys go by type. */
static const struct {
    const char *key, *values;
    bool is_always_set;
} sensible[] = {
    {"nand.channels", "1 1 2 3", true},
    {"nand.ways", "1 1 2", true},
    {"nand.dies", "1 1 2", true},
    {"nand.planes", "1 2 2 3 4", true},
    {"nand.blocks", "8 12 17 24 40 64", true},
    {"nand.pages", "2 4 6 7 8 12 16", true},
    {"nand.page_size", "512B 512B 1KiB 1536B 4KiB 8KiB", true},
    {"nand.bits_per_cell", "1 2 3 4", true},
    {"nand.partial_programs", "0 3 5", true},
    {"ftl.spare", "least least 20% 35% 50% 70%", true},
    {"ftl.capacity", "200KiB 1MiB 3MB", false},
    {"ftl.map_unit", "512B 1KiB 4KiB", false},
    {"host.lba_size", "4096", false},
    {"host.atomic_write_size", "512B 1KiB 4KiB", false},
    {"gc.wear_spread", "0 0 4 5 8", true},
    {"slc.blocks", "0 0 1 2 3", true},
    {"fdp.handles", "0 0 1 2 5", true},
    {"vbp-fast.channels", "1 2", false},
    {"map.page_size", "16B 64B 200B 512B", false},
    {"map.cache_size", "64B 512B 3KiB 64KiB", false},
    {"lsftl.ecc_size", "0B 2B 30B", false},
    {"buffer.size", "0B 2KiB 8KiB 40KiB 1MiB", true},
    {"read_cache.size", "2KiB 20KiB 1MiB", false},
    {"age.steady", "by-size", false}, /* a state that cannot be built is refused only by ageing */
    {"ftl.reserve_blocks", "3 50 500", false},
    {"fault.program_failures", "0.1% 2%", false},
    {"fault.erase_failures", "1% 10%", false},
    {"fault.read_failures", "1% 10% 100%", false},
    {"parity.stripe", "0 1 2 5", true},
    {"age.erases", "3 2000", false},
    {"age.data", "3d 1y", false},
    {"reclaim.reads", "3 20 200", false},
    {"refresh.age", "1s 1d", false},
    {"fault.wear_out", "5 40", false},
    {"power.idle", "0W 1W", true},
    {"power.cap_0", "1.01W 1.1W 2W", false},
    {"power.cap_1", "1.01W 1.1W", false},
    {"power.cap_2", "1.01W", false},
    {"power.apst_time", "1ms 20ms", false},
    {"thermal.rise_per_watt", "20C 50C 54C", false},
    {"thermal.time_constant", "1ms 1s", false},
    {"fault.wrong_map_entry", "0", false}, /* any other value corrupts data on purpose */
};

static const char *const values_by_type[] = {
    [OPTION_COUNT] = "0 1 2 3 4 8 20",
    [OPTION_BYTES] = "0B 64B 512B 4KiB",
    [OPTION_TIME] = "0 1ns 3us 70us 900us 20ms",
    [OPTION_RATE] = "unlimited 20MB/s 1GB/s",
    [OPTION_SHARE] = "0% 5% 30% 50% 75% 100%",
    [OPTION_SWITCH] = "off on on",
    [OPTION_POWER] = "0W 5mW 40mW 300mW",
    [OPTION_TEMPERATURE] = "0C 25C 50C 80C",
    [OPTION_NAME] = "auto Model-1",
};

struct text {
    char words[MAX_SETTINGS];
};

static void append(struct text *text, const char *before, const char *word)
{
    size_t used = strlen(text->words);
    snprintf(text->words + used, sizeof text->words - used, "%s%.*s", before,
             (int)strcspn(word, " "), word);
}

static void append_value(struct text *text, const char *words, uint64_t *random)
{
    uint64_t count = 1;
    for (const char *letter = words; *letter; letter++)
        count += *letter == ' ';
    for (uint64_t skipped = random_below(random, count); skipped > 0; skipped--)
        words += strcspn(words, " ") + 1;
    append(text, "=", words);
}

static void draw_key(struct text *text, const struct option *option, uint64_t *random)
{
    bool is_choice = option->type == OPTION_CHOICE;
    const char *values = values_by_type[is_choice ? OPTION_SWITCH : option->type];
    bool is_always_set = false, is_listed = false;
    for (size_t index = 0; index < COUNT_OF(sensible); index++) {
        if (strcmp(sensible[index].key, option->key) == 0) {
            values = sensible[index].values;
            is_always_set = sensible[index].is_always_set;
            is_listed = true;
        }
    }
    if (!is_always_set &&
        random_below(random, is_choice || option->condition || option->owner ? 2 : 3) > 0)
        return;
    append(text, " ", option->key);
    uint64_t choices = 0;
    while (is_choice && option_choice(option, choices))
        choices++;
    if (is_choice && !is_listed)
        append(text, "=", option_choice(option, random_below(random, choices)));
    else
        append_value(text, values, random);
}

static bool is_legal_and_small(const char *settings)
{
    ftl_error ignored;
    ftl_config *config = rig_config(settings, &ignored);
    bool is_good = config && config->resolved.physical_units <= MOST_UNITS;
    ftl_config_free(config);
    return is_good;
}

/* Key by key, keeping each value that leaves the drive legal. Keys that have no effect are not. */
static struct text draw_drive(uint64_t seed, uint64_t *random)
{
    uint64_t schemes = 1;
    while (scheme_name(schemes) && !scheme_types[schemes]->zones)
        schemes++;
    struct text text = {
        "nand.ways=1 nand.blocks=40 nand.pages=8 ftl.spare=70% nand.partial_programs=3"};
    append(&text, " ftl.scheme=", scheme_name(seed % schemes));
    ENSURE(is_legal_and_small(text.words));
    struct ftl_config *blank = config_create();
    const struct catalog *catalog = &blank->catalog;
    /* Twice, since some keys are legal only beside later ones. */
    for (size_t turn = 0; turn < 2 * catalog->count; turn++) {
        const struct option *option =
            &catalog->options[turn < catalog->count ? turn : turn - catalog->count];
        struct text longer = text;
        if (strcmp(option->key, "ftl.scheme") == 0 ||
            (turn >= catalog->count && random_below(random, 3)))
            continue;
        draw_key(&longer, option, random);
        if (strlen(longer.words) > strlen(text.words) &&

            is_legal_and_small(longer.words))
            text = longer;
    }
    ftl_config_free(blank);
    return text;
}

struct flight {
    ftl_request request;
    uint32_t *expected; /* of a read, by sector */
    bool is_busy;
};

struct load {
    ftl_drive *drive;
    uint64_t random;
    uint64_t sector_bytes, sectors;
    uint32_t *versions, writes; /* by sector: the write that it holds, or 0 */
    struct flight flights[MAX_DEPTH];
    unsigned busy, depth;
    bool checks_data;
};

static void land(struct load *load, struct flight *flight)
{
    free(flight->request.data);
    free(flight->expected);
    *flight = (struct flight){0};
    load->busy--;
}

static uint32_t *first_word(const struct load *load, const ftl_request *request, uint64_t sector)
{
    return (uint32_t *)request->data + sector * load->sector_bytes / sizeof(uint32_t);
}

static void on_completion(void *owner, const ftl_completion *completion)
{
    struct load *load = owner;
    struct flight *flight = completion->context;
    uint64_t explained_ns = 0;
    for (int cause = 0; cause < CAUSES; cause++) {
        ENSURE(completion->causes_ns[cause] <= completion->completion_ns);
        explained_ns += completion->causes_ns[cause];
    }
    ENSURE(explained_ns == completion->completion_ns - completion->arrival_ns);
    load->checks_data &= !ftl_health(load->drive, FTL_HEALTH_READ_ONLY);
    bool has_data = flight->expected && completion->status == FTL_OK && load->checks_data;
    for (uint64_t sector = 0; has_data && sector < flight->request.size_bytes / load->sector_bytes;
         sector++)
        ENSURE(flight->expected[sector] == UNKNOWN ||
               flight->expected[sector] == *first_word(load, &flight->request, sector));
    land(load, flight);
}

static void submit(struct load *load, ftl_op op, uint64_t first, uint64_t count)
{
    while (load->busy >= load->depth)
        ftl_run_until_completion(load->drive);
    struct flight *flight = load->flights;
    while (flight->is_busy)
        flight++;
    flight->is_busy = true;
    load->busy++;
    ftl_request *request = &flight->request;
    *request = (ftl_request){op,
                             random_below(&load->random, 20) ? 0 : FTL_FUA,
                             first * load->sector_bytes,
                             count * load->sector_bytes,
                             NULL,
                             flight};
    if (op == FTL_READ || op == FTL_WRITE)
        request->data = allocate(count, load->sector_bytes);
    if (op == FTL_READ)
        flight->expected = memcpy(allocate(count, sizeof(uint32_t)), &load->versions[first],
                                  count * sizeof(uint32_t));
    for (uint64_t sector = 0; op != FTL_READ && op != FTL_FLUSH && sector < count; sector++) {
        load->versions[first + sector] = op == FTL_WRITE ? ++load->writes : 0;
        if (op == FTL_WRITE)
            *first_word(load, request, sector) = load->writes;
    }
    ftl_sized_request sized = {.size = sizeof sized, .request = *request};
    if (load->drive->handles.count)
        sized.handle = random_below(&load->random, load->drive->handles.count);
    ENSURE(ftl_submit_sized(load->drive, &sized, rig_now(load->drive)) == FTL_OK);
}

static void check_share(void *context, const ftl_counter *counter)
{
    (void)context;
    /* Goodput counts bytes that RAM served too, so it is no share of a time. */
    bool is_share = strstr(counter->name, "_share") || strstr(counter->name, "_ratio") ||
                    (strstr(counter->name, "utilisation.") && !strstr(counter->name, "goodput"));
    if (counter->is_real && !(counter->real >= 0 && (!is_share || counter->real <= 1)))
        fatal_bug("%s is %g", counter->name, counter->real);
}

/* Among the data's dense blocks that have not been replaced. */
static void check_wear_spread(const ftl_drive *drive)
{
    const struct nand_cells *cells = &drive->flash.cells;
    const struct nand_part *part = cells->part;
    uint64_t bound = ftl_config_number(&drive->config, "gc.wear_spread");
    uint64_t map_rows = ftl_config_number(&drive->config, "map.blocks");
    uint64_t end_row = part->blocks - (map_rows == AUTO ? 0 : map_rows);
    uint64_t least = UINT32_MAX;
    uint64_t most = 0;
    for (uint32_t block = 0; bound && block < end_row * nand_plane_count(part); block++) {
        if (nand_is_slc(part, block) || cells_home(cells, block) != block)
            continue;
        least = min_u64(least, cells->blocks[block].erases);
        most = max_u64(most, cells->blocks[block].erases);
    }
    if (most > least + bound)
        fatal_bug("erases range from %" PRIu64 " to %" PRIu64, least, most);
}

static void cut_power(struct load *load)
{
    ftl_error error;
    ENSURE(ftl_cut_power(load->drive, &error));
    ftl_visit_counters(load->drive, check_share, NULL);
    ftl_power_on(load->drive);
    for (struct flight *flight = load->flights; flight < load->flights + MAX_DEPTH; flight++) {
        if (flight->is_busy)
            land(load, flight);
    }
    memset(load->versions, UINT8_MAX, load->sectors * sizeof *load->versions);
}

/* Requests of one character, until `goal` sectors have been changed. */
static void run_phase(struct load *load, uint64_t goal)
{
    uint64_t *random = &load->random;
    uint64_t page_sectors = load->drive->settings->nand.page_bytes / load->sector_bytes;
    uint64_t range = max_u64(load->sectors >> 3 * random_below(random, 4), 1);
    uint64_t longest = page_sectors << 2 * random_below(random, 3);
    static const uint64_t trim_percents[] = {0, 0, 10, 20, 75};
    uint64_t trim_percent = PICK(random, trim_percents);
    if (random_below(random, 4) == 0) { /* one hot page, and so perhaps one hot plane */
        range = 1;
        longest = page_sectors;
        goal *= 2;
    }
    bool is_sequential = random_below(random, 4) == 0;
    load->depth = 1 + (unsigned)random_below(random, random_below(random, 2) ? MAX_DEPTH : 2);
    for (uint64_t written = 0, first = 0, count = 0; written < goal;) {
        first = is_sequential ? (first + count) % range : random_below(random, range);
        count = min_u64(1 + random_below(random, longest), load->sectors - first);
        uint64_t roll = random_below(random, 100);
        ftl_op op = roll < trim_percent ? (roll % 2 ? FTL_TRIM : FTL_WRITE_ZEROES)
                    : roll == 99        ? FTL_FLUSH
                    : roll >= 80        ? FTL_READ
                                        : FTL_WRITE;
        submit(load, op, first, count);
        written += op == FTL_READ ? 0 : count;
        if (random_below(random, 200) == 0)
            ftl_run_until(load->drive, rig_now(load->drive) + random_below(random, 40 * MS));
        if (load->drive->stats.meter && random_below(random, 200) == 0)
            ftl_set_power_state(load->drive, (uint32_t)random_below(random, MOST_POWER_STATES),
                                &(ftl_error){0});
    }
}

static void try_drive(uint64_t seed)
{
    struct load load = {.random = seed};
    struct text settings = draw_drive(seed, &load.random);
    name_trial_on_abort(seed, settings.words);
    ftl_drive *drive = load.drive = rig_drive_with(settings.words, seed, on_completion, &load);
    uint64_t capacity = drive->settings->capacity_bytes;
    bool keeps_data = load.checks_data = drive->settings->data == DATA_KEEP;
    load.sector_bytes = drive->settings->lba_bytes;
    load.sectors = capacity / load.sector_bytes;
    load.versions = allocate(load.sectors, sizeof *load.versions);

    uint64_t start = random_below(&load.random, 8);
    if (start < 4)
        rig_precondition(drive, start == 0 ? "steady" : "fill");
    else if (start == 4)
        ftl_place(drive, 0, capacity / 2);
    uint64_t unit_sectors = drive->settings->unit_bytes / load.sector_bytes;
    bool was_cut = false; /* recovery erases what it must, whatever the wear */
    for (int phase = 0; phase < 4; phase++) {
        run_phase(&load,
                  unit_sectors * min_u64(drive->settings->physical_units, MOST_WRITTEN_UNITS / 4));
        ftl_visit_counters(drive, check_share, NULL);
        if (!was_cut)
            check_wear_spread(drive);
        uint64_t event = random_below(&load.random, 12);
        if (event == 0 && keeps_data) {
            cut_power(&load);
            was_cut = true;
        } else if (event == 1) {
            submit(&load, FTL_FORMAT, 0, load.sectors);
        } else if (event == 2) {
            ftl_reset_counters(drive);
        }
    }
    submit(&load, FTL_READ, 0, load.sectors);
    rig_drain(drive);
    CHECK_EQUAL(load.busy, 0);
    ftl_visit_counters(drive, check_share, NULL);
    drive->scheme->type->check(drive->scheme);
    ftl_drive_free(drive);
    free(load.versions);
    name_trial_on_abort(0, NULL);
}

TEST(whatever_resolves_runs_to_the_end_and_keeps_its_promises)
{
    const char *only = getenv("NVME_FTL_SEED");
    if (only)
        try_drive(strtoull(only, NULL, 10));
    for (uint64_t seed = 0; !only && seed < effort(33, 2000); seed++)
        try_drive(seed);
}
