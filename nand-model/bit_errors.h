/* SPDX-License-Identifier: MIT */
/* The raw bit error rates of named chips. docs/model/errors.md has the equations and sources. */
#ifndef NAND_BIT_ERRORS_H
#define NAND_BIT_ERRORS_H

#include <stdint.h>

#define SECONDS_PER_DAY 86400
#define MEMO_SLOTS 256

struct chip_model {
    const char *name;
    enum { POWER_LAWS, LOG_LINEAR } equation;
    double scale;     /* of the equation's rate */
    uint32_t celsius; /* at which the equation's data ages */
    /* Its range. The days are at `celsius`. */
    uint32_t most_erases, most_days;
};

/* The model with this place among the choices of errors.model. NULL for `none`, and past the last.
 */
const struct chip_model *chip_model_at(uint64_t index);

/* How many times as fast data ages at one temperature as at another, by Arrhenius' law. */
double ageing_speed(double celsius, double than_celsius);

/* Neighbouring reads have much the same arguments, so each term keeps its latest values. */
struct memo {
    uint64_t argument_plus_1;
    double values[3];
};

struct bit_errors {
    const struct chip_model *model;
    double speed; /* of ageing, against the model's own temperature */
    struct memo by_erases[MEMO_SLOTS], by_age[MEMO_SLOTS], by_reads[MEMO_SLOTS];
};

/* What a page has been through. The reads are those of its block, since the erase. */
struct exposure {
    uint32_t erases, age_s, reads, page;
};

/* `errors` must be zeroed. Ages will be given as seconds at `celsius`. */
void bit_errors_init(struct bit_errors *errors, const struct chip_model *model, double celsius);

/* The share of the page's bits that a read at the default voltages gets wrong. */
double bit_errors_rate(struct bit_errors *errors, struct exposure exposure);

#endif
