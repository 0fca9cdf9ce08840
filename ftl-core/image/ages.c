/* SPDX-License-Identifier: MIT */
/* The age of each block's data, and its reads. */
#include "image/format.h"
#include "media/ecc.h"
#include "support/messages.h"
#include "support/values.h"

bool ages_are_needed(const struct ftl_drive *drive)
{
    return drive->flash.ages != NULL;
}

uint64_t ages_bytes(const struct settings *settings)
{
    return sizeof(uint64_t) + nand_block_count(&settings->nand) * sizeof(struct block_age);
}

static void transfer(struct file_stream *stream, const struct flash *flash, uint64_t *clock_ns)
{
    stream_transfer(stream, clock_ns, sizeof *clock_ns);
    stream_transfer(stream, flash->ages->blocks, ages_bytes(flash->settings) - sizeof *clock_ns);
}

void ages_write(struct file_stream *stream, struct image_state *state)
{
    const struct flash *flash = &state->drive->flash;
    transfer(stream, flash, &(uint64_t){ages_clock_ns(flash->ages)});
}

/* An age.data above the image's own makes all of its data older by the difference. */
bool ages_read(struct file_stream *stream, struct image_state *state, ftl_error *error)
{
    struct flash *flash = &state->drive->flash;
    const struct ftl_config *config = &state->drive->config;
    uint64_t own_ns = flash->settings->data_age_ns, stored_ns = state->stored->given.data_age_ns;
    if (state->omits_records) { /* a cached steady state is as old as this drive says */
        stream_skip(stream, ages_bytes(flash->settings));
        return true;
    }
    if (own_ns < stored_ns && config_was_set(config, catalog_find(&config->catalog, "age.data")))
        return refuse(error, "was made with age.data=%s, and its data cannot become younger.",
                      format_value(OPTION_TIME, stored_ns).text);
    flash_keep_ages(flash);
    struct ages *ages = flash->ages;
    transfer(stream, flash, &ages->clock_ns);
    bool fits = !stream->failure && ages->clock_ns <= OLDEST_NS;
    for (uint32_t block = 0; fits && block < nand_block_count(&flash->settings->nand); block++)
        fits = ages->blocks[block].written_s <= ages->clock_ns / NS_PER_SECOND;
    if (fits)
        ages_advance(ages, own_ns - min_u64(stored_ns, own_ns));
    return fits || section_refuse_misfit(error);
}
