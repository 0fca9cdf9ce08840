/* SPDX-License-Identifier: MIT */
#include "media/ecc.h"

#include "support/memory.h"

#include <math.h>
#include <stdlib.h>

#define MOST_DEVIATIONS 3.47 /* of faults_page_deviation() */

/*
 * A codeword with n errors on average has n + z sqrt(n) in a page that deviates by z. Returns the n
 * for which that is just what the code corrects, as a share of what it corrects.
 */
static double tolerance(const struct ecc *ecc, double deviation)
{
    double bits = (double)(int64_t)ecc->keys.bits;
    double root = (sqrt(deviation * deviation + 4 * bits) - deviation) / 2;
    return root * root / bits;
}

struct ecc *ecc_create(const struct flash *flash, ftl_policy *policy, struct ecc_counters *counters)
{
    const struct settings *settings = flash->settings;
    struct ecc *ecc = allocate(1, sizeof *ecc);
    ecc->cells = &flash->cells;
    ecc->ages = flash->ages;
    ecc->keys = *(const struct ecc_keys *)keys_of(settings, &ecc_module);
    ecc->counters = counters;
    ecc->policy = policy;
    ecc->decoders = allocate(settings->nand.channels, sizeof *ecc->decoders);
    ecc->channel_planes = nand_plane_count(&settings->nand) / (uint32_t)settings->nand.channels;
    ecc->most_age_s = (uint32_t)(ecc_oldest_ns(settings) / NS_PER_SECOND);
    bit_errors_init(&ecc->errors, ecc_model_of(settings),
                    (double)ecc->keys.temperature / MILLIDEGREES);
    ecc->limits[0] = (double)ecc->keys.bits / (double)(8 * ecc->keys.codeword_bytes);
    for (uint32_t step = 1; step <= ecc->keys.steps; step++)
        ecc->limits[step] = ecc->limits[step - 1] * WHOLE / (double)ecc->keys.gain;
    ecc->clean_rate = ecc->limits[0] * tolerance(ecc, MOST_DEVIATIONS);
    ecc->safe_rate = ecc->limits[ecc->keys.steps] * tolerance(ecc, MOST_DEVIATIONS);
    return ecc;
}

void ecc_destroy(struct ecc *ecc)
{
    if (ecc)
        free(ecc->decoders);
    free(ecc);
}

void ecc_halt(struct ecc *ecc)
{
    for (uint64_t channel = 0; channel < ecc->cells->part->channels; channel++)
        ecc->decoders[channel].free_at_ns = 0;
}

static struct exposure exposure_of(const struct ecc *ecc, struct nand_address page)
{
    return (struct exposure){ecc->cells->blocks[page.block].erases, ages_of(ecc->ages, page.block),
                             ecc->ages->blocks[page.block].reads, page.page};
}

/* The models are of dense cells. One bit in a cell has margins so wide that it gets no errors. */
static double rate_of(struct ecc *ecc, struct nand_address page, struct exposure exposure)
{
    return cells_are_slc(ecc->cells, page.block) ? 0 : bit_errors_rate(&ecc->errors, exposure);
}

/* The first step that decodes the page; or if none does, one more than the last. */
OFF_THE_HOT_PATH static uint32_t first_good_step(const struct ecc *ecc, struct nand_address page,
                                                 double rate)
{
    double own_rate = rate / tolerance(ecc, faults_page_deviation(ecc->cells, page));
    uint32_t step = 0;
    while (step <= ecc->keys.steps && own_rate > ecc->limits[step])
        step++;
    return step;
}

bool ecc_can_correct(struct ecc *ecc, struct nand_address page)
{
    double rate = ecc->page_rate = rate_of(ecc, page, exposure_of(ecc, page));
    return rate <= ecc->safe_rate || first_good_step(ecc, page, rate) <= ecc->keys.steps;
}

uint32_t ecc_attempts_in_order(struct ecc *ecc, struct nand_address page)
{
    double rate = rate_of(ecc, page, exposure_of(ecc, page));
    return (uint32_t)min_u64(first_good_step(ecc, page, rate), ecc->keys.steps) + 1;
}

OFF_THE_HOT_PATH static uint32_t ask_policy(struct ecc *ecc, struct nand_address page,
                                            uint32_t first_good)
{
    ftl_policy *policy = ecc->policy;
    const ftl_retry_steps *steps = policy->type->retry;
    ftl_read read = {.block = page.block,
                     .page = page.page,
                     .erases = ecc->cells->blocks[page.block].erases,
                     .last_step = (uint32_t)ecc->keys.steps};
    while (read.attempts <= read.last_step) {
        uint32_t step = steps->next(policy, &read);
        if (step > read.last_step || (read.tried >> step & 1))
            policy_broke_rule(policy,
                              "chose step %u, and must choose one from 0 to %u that the read has "
                              "not tried.",
                              step, read.last_step);
        read.tried |= UINT64_C(1) << step;
        read.attempts++;
        if (step >= first_good && step - first_good < ecc->keys.window) {
            if (steps->on_decoded)
                steps->on_decoded(policy, &read, step);
            break;
        }
    }
    return read.attempts;
}

uint32_t ecc_attempts(struct ecc *ecc, struct nand_address page, bool is_uncorrectable)
{
    struct ecc_counters *counters = ecc->counters;
    struct exposure exposure = exposure_of(ecc, page);
    double rate = ecc->page_rate;
    uint32_t last_step = (uint32_t)ecc->keys.steps;
    uint32_t first_good = is_uncorrectable         ? last_step + 1
                          : rate > ecc->clean_rate ? first_good_step(ecc, page, rate)
                                                   : 0;
    /* The built-in policy takes the steps in order, so it need not be asked. */
    uint32_t attempts = ecc->keys.policy ? ask_policy(ecc, page, first_good)
                                         : (uint32_t)min_u64(first_good, last_step) + 1;
    counters->reads++;
    counters->rate_sum += rate < 0.5 ? rate : 0.5;
    counters->retries += attempts - 1;
    counters->uncorrectable_reads += is_uncorrectable;
    counters->reads_beyond_range +=
        exposure.erases > ecc->errors.model->most_erases || exposure.age_s > ecc->most_age_s;
    return attempts;
}

uint64_t ecc_decode_ns(struct ecc *ecc, uint32_t plane, uint32_t bytes, uint64_t now_ns)
{
    struct server *decoder = &ecc->decoders[plane / ecc->channel_planes];
    decoder->free_at_ns = max_u64(decoder->free_at_ns, now_ns) +
                          divide_up(bytes, ecc->keys.codeword_bytes) * ecc->keys.decode_ns;
    return decoder->free_at_ns - now_ns;
}
