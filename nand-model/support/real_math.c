/* SPDX-License-Identifier: MIT */
#include "support/real_math.h"

#include <math.h>

#define LOG_TERMS 12
#define EXP_TERMS 16

/* With x = m * 2^e and s = (m - 1) / (m + 1), ln m is 2 (s + s^3 / 3 + s^5 / 5 + ...). */
double real_log(double x)
{
    int exponent;
    double mantissa = frexp(x, &exponent);
    double s = (mantissa - 1) / (mantissa + 1), sum = 0;
    for (int term = LOG_TERMS; term >= 0; term--)
        sum = sum * s * s + 1.0 / (2 * term + 1);
    return 2 * s * sum + exponent * M_LN2;
}

/* Taylor's series, for what is left of x after whole multiples of ln 2. */
double real_exp(double x)
{
    int exponent = (int)(x / M_LN2);
    double rest = x - exponent * M_LN2, sum = 1;
    for (int term = EXP_TERMS; term > 0; term--)
        sum = 1 + sum * rest / term;
    return ldexp(sum, exponent);
}
