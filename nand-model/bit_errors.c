/* SPDX-License-Identifier: MIT */
#include "bit_errors.h"

#include "support/numbers.h"
#include "support/real_math.h"

#include <stddef.h>

#define ACTIVATION_EV 1.1
#define BOLTZMANN_EV_PER_KELVIN 8.617333e-5
#define ZERO_CELSIUS 273.15

static const struct chip_model models[] = {
    {"tlc-72", POWER_LAWS, 1, 25, 10000, 5 * 365},
    /* No equation is known for this chip. The scale is fitted to its retries, with retry.gain. */
    {"tlc-48", POWER_LAWS, 2.43, 30, 3000, 5 * 365},
    {"mlc-3d", LOG_LINEAR, 1, 25, 10000, 5 * 365},
};

const struct chip_model *chip_model_at(uint64_t index)
{
    return index > 0 && index <= COUNT_OF(models) ? &models[index - 1] : NULL;
}

double ageing_speed(double celsius, double than_celsius)
{
    return real_exp(ACTIVATION_EV / BOLTZMANN_EV_PER_KELVIN *
                    (1 / (than_celsius + ZERO_CELSIUS) - 1 / (celsius + ZERO_CELSIUS)));
}

void bit_errors_init(struct bit_errors *errors, const struct chip_model *model, double celsius)
{
    errors->model = model;
    errors->speed = ageing_speed(celsius, model->celsius);
}

typedef void term_fn(const struct bit_errors *errors, double argument, double *values);

static const double *recall(const struct bit_errors *errors, struct memo *memos, uint32_t argument,
                            term_fn *compute)
{
    struct memo *memo = &memos[argument % MEMO_SLOTS];
    if (memo->argument_plus_1 != argument + UINT64_C(1)) {
        memo->argument_plus_1 = argument + UINT64_C(1);
        compute(errors, argument, memo->values);
    }
    return memo->values;
}

/* The rate of new data, and the factors of its age's term and of its reads'. */
OFF_THE_HOT_PATH static void wear_terms(const struct bit_errors *errors, double cycles,
                                        double *values)
{
    double scale = errors->model->scale;
    values[0] = scale * (1.48e-3 + 3.90e-10 * real_power(cycles, 2.05));
    values[1] = scale * 6.28e-5 * real_power(cycles, 0.14);
    values[2] = scale * 3.73e-9 * real_power(cycles, 0.33);
}

/* Each equation's function of the age. The logarithm starts at a second. */
OFF_THE_HOT_PATH static void age_terms(const struct bit_errors *errors, double age_s,
                                       double *values)
{
    double seconds = age_s * errors->speed;
    values[POWER_LAWS] = real_power(seconds / SECONDS_PER_DAY, 0.54);
    values[LOG_LINEAR] = seconds > 1 ? real_log(seconds) : 0;
}

OFF_THE_HOT_PATH static void read_term(const struct bit_errors *errors, double reads,
                                       double *values)
{
    (void)errors;
    values[0] = real_power(reads, 1.71);
}

/* Even pages hold the cells' least significant bits. The rate's logarithm is at most 0. */
OFF_THE_HOT_PATH static double log_linear_rate(double cycles, double log_age, uint32_t page)
{
    double log_rate = page % 2 ? (5.49e-6 * cycles + 0.16) * log_age + 1.33e-4 * cycles - 13.11
                               : (7.92e-6 * cycles + 0.25) * log_age + 3.28e-5 * cycles - 12.72;
    return log_rate < 0 ? real_exp(log_rate) : 1;
}

/* Data in a block that was never erased is in its first cycle. */
double bit_errors_rate(struct bit_errors *errors, struct exposure exposure)
{
    uint32_t cycles = exposure.erases ? exposure.erases : 1;
    const double *age = recall(errors, errors->by_age, exposure.age_s, age_terms);
    if (errors->model->equation == LOG_LINEAR)
        return log_linear_rate(cycles, age[LOG_LINEAR], exposure.page);
    const double *wear = recall(errors, errors->by_erases, cycles, wear_terms);
    const double *reads = recall(errors, errors->by_reads, exposure.reads, read_term);
    return wear[0] + wear[1] * age[POWER_LAWS] + wear[2] * reads[0];
}
