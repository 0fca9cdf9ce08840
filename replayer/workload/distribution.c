/* SPDX-License-Identifier: MIT */
#include "distribution.h"

#include "request.h"

#include <math.h>
#include <stdbool.h>

/*
 * Zipf by rejection-inversion (Hörmann and Derflinger, 1996), which needs no table: invert the
 * area under x^-s, round to a rank, and reject the excess of that rank's strip over its weight.
 */
static double area_until(double x, double exponent)
{
    return exponent == 1 ? log(x) : expm1((1 - exponent) * log(x)) / (1 - exponent);
}

static double x_of_area(double area, double exponent)
{
    return exp(exponent == 1 ? area : log1p(fmax((1 - exponent) * area, -1)) / (1 - exponent));
}

/* Where the accepted part of a rank's strip starts. */
static double accepted_from(double rank, double exponent)
{
    return area_until(rank + 0.5, exponent) - pow(rank, -exponent);
}

static uint64_t zipf_rank(const distribution *self, random_stream *random)
{
    for (;;) {
        double area =
            self->first_area + random_fraction(random) * (self->last_area - self->first_area);
        double x = x_of_area(area, self->parameter);
        double rank = fmax(1, fmin(floor(x + 0.5), (double)self->blocks));
        if (rank - x <= self->sure_distance || area >= accepted_from(rank, self->parameter))
            return (uint64_t)rank - 1;
    }
}

void distribution_prepare(distribution *self, uint64_t blocks)
{
    const double golden_section = 0.6180339887498949;
    double parameter = self->parameter;

    self->blocks = blocks;
    self->stride = (uint64_t)((double)blocks * golden_section);
    while (common_divisor(self->stride, blocks) != 1)
        self->stride++;
    if (self->kind == ZIPF) {
        self->first_area = accepted_from(1, parameter);
        self->last_area = area_until((double)blocks + 0.5, parameter);
        self->sure_distance = 2 - x_of_area(accepted_from(2, parameter), parameter);
    } else if (self->kind == PARETO) {
        self->power = log(parameter) / log1p(-parameter);
    }
}

static uint64_t zoned_block(const distribution *self, random_stream *random)
{
    size_t zone = split_draw(&self->zones, random);
    const share *shares = self->zones.shares;
    uint64_t first = zone ? (uint64_t)(shares[zone - 1].value * (double)self->blocks) : 0;
    uint64_t end = (uint64_t)(shares[zone].value * (double)self->blocks);
    uint64_t block = first + random_below(random, end - first);

    return block < self->blocks ? block : self->blocks - 1;
}

/* Halves the range again and again. A hash of the range says which half is the hot one. */
static uint64_t self_similar_block(const distribution *self, random_stream *random)
{
    uint64_t first = 0;

    for (uint64_t count = self->blocks; count > 1;) {
        uint64_t half = count / 2, middle = 2 * first + count;
        bool upper_is_hot = middle * middle * UINT64_C(0x9e3779b97f4a7c15) >> 63;
        bool goes_up = upper_is_hot == (random_fraction(random) < self->parameter);
        first += goes_up ? half : 0;
        count = goes_up ? count - half : half;
    }
    return first;
}

__attribute__((noinline)) static uint64_t draw_skewed(const distribution *self,
                                                      random_stream *random)
{
    uint64_t rank;

    switch (self->kind) {
    case ZIPF:
        rank = zipf_rank(self, random);
        break;
    case PARETO:
        rank = (uint64_t)(pow(random_fraction(random), self->power) * (double)self->blocks);
        break;
    case SELF_SIMILAR:
        return self_similar_block(self, random);
    default:
        return zoned_block(self, random);
    }
    return (uint64_t)((uint128)rank * self->stride % self->blocks);
}

uint64_t distribution_draw(const distribution *self, random_stream *random)
{
    return self->kind == UNIFORM ? random_below(random, self->blocks) : draw_skewed(self, random);
}
