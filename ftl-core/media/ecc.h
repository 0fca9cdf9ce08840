/* SPDX-License-Identifier: MIT */
/*
 * Error correction, and the retries that it needs, under errors.model.
 *
 * A chip has a table of read voltages. Step 0 is the default, and each further step leaves
 * retry.gain of the bit errors. A page decodes at the first step that leaves no more than the code
 * corrects, and at the next few; later ones overshoot. A policy orders the steps, and all are tried
 * before a read fails. So it decides how long a read takes, and never whether it succeeds.
 */
#ifndef FTL_ECC_H
#define FTL_ECC_H

#include "bit_errors.h"
#include "media/flash.h"

struct ecc_keys {
    uint64_t model, temperature;
    uint64_t bits, codeword_bytes, decode_ns;
    uint64_t policy, steps, gain, window;
};

struct ecc_counters {
    uint64_t reads, retries, uncorrectable_reads, reads_beyond_range;
    double rate_sum;
};

struct ecc {
    const struct nand_cells *cells;
    struct ages *ages;
    struct ecc_keys keys;
    struct ecc_counters *counters;
    ftl_policy *policy;
    struct server *decoders; /* one for each channel */
    uint32_t channel_planes;
    uint32_t most_age_s; /* of the model's range */
    /* By step: the highest rate at which a codeword has just as many errors as can be corrected. */
    double limits[FTL_MAX_RETRY_STEPS + 1];
    double clean_rate, safe_rate; /* up to which every page decodes: at step 0, and at some step */
    double page_rate;             /* of the page that ecc_can_correct() was last asked about */
    struct bit_errors errors;
};

/* ecc_keys.c */

extern const struct module ecc_module;

/* The chosen chip, or NULL. */
const struct chip_model *ecc_model_of(const struct settings *settings);

/* Derives errors.temperature, and refuses what the model does not cover. */
bool ecc_configure(struct settings *settings, ftl_error *error);

/* The oldest data that the model covers at errors.temperature. Without a model it is OLDEST_NS. */
uint64_t ecc_oldest_ns(const struct settings *settings);

/* Whether data may be that old. The error starts with `name`. */
bool ecc_check_age(const struct settings *settings, const char *name, uint64_t age_ns,
                   ftl_error *error);

/* ecc.c */

struct ecc *ecc_create(const struct flash *flash, ftl_policy *policy,
                       struct ecc_counters *counters);
void ecc_destroy(struct ecc *ecc);

/* A power cut: the decoders drop their queues. */
void ecc_halt(struct ecc *ecc);

/* Whether any step decodes the page now. Asking changes nothing. */
bool ecc_can_correct(struct ecc *ecc, struct nand_address page);

/* The attempts of a read that takes the steps in order, as recovery's do. */
uint32_t ecc_attempts_in_order(struct ecc *ecc, struct nand_address page);

/*
 * Counts a read of the page that ecc_can_correct() was just asked about, and asks the policy for
 * its steps. Returns how many it takes.
 */
uint32_t ecc_attempts(struct ecc *ecc, struct nand_address page, bool is_uncorrectable);

/* Queues a read's bytes at its channel's decoder. Returns the time until they are decoded. */
uint64_t ecc_decode_ns(struct ecc *ecc, uint32_t plane, uint32_t bytes, uint64_t now_ns);

#endif
