/* SPDX-License-Identifier: MIT */
/*
 * The logarithm and the exponential, from additions, products and quotients alone. A C library's
 * may differ in the last bit between machines, and these do not. Each is within 1 part in 10^12.
 */
#ifndef SUPPORT_REAL_MATH_H
#define SUPPORT_REAL_MATH_H

/* `x` must be above 0. */
double real_log(double x);

/* `x` must be from -700 to 700. */
double real_exp(double x);

/* `base` must not be negative. */
static inline double real_power(double base, double exponent)
{
    return base > 0 ? real_exp(exponent * real_log(base)) : 0;
}

#endif
