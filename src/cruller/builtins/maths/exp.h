// Exponentials are 2^n * mantissa, with the mantissa from a polynomial on a small remainder.
#pragma once
#include "real.h"

// Below the first, exp is a normal number. Beyond the second it is zero or infinite, even times a gamma's factor.
#define EXP_NORMAL_LIMIT REAL(PICK(86, 707))
#define EXP_FINITE_LIMIT REAL(PICK(160, 1300))

typedef struct {
    real mantissa;
    real rounded;  // n + ROUNDER
} Scaled;

INLINE real round_to_ln2s(real x) { return mad(x, LOG2_E, ROUNDER); }

INLINE real remove_ln2s(real x, real rounded) {
    real n = rounded - ROUNDER;
    return mad(n, -LN2_TAIL, mad(n, -LN2_HEAD, x));
}

// x * 2^n, where both x and the result are normal numbers.
INLINE real scale_normal(real x, real rounded) { return from_bits(to_bits(x) + (to_bits(rounded) << FRACTION_BITS)); }

// The same for any result: two factors, of which only the second rounds. `log` tells when n is beyond even those.
INLINE real scale_any(Scaled x, real log, real limit) {
    word first = to_bits(x.rounded) >> 1, second = to_bits(x.rounded) - first;
    real result = x.mantissa * from_bits((first + BIAS) << FRACTION_BITS) * from_bits((second + BIAS) << FRACTION_BITS);
    return fabs(log) < limit ? result : log < 0 ? 0 : log * INF;
}

// The result whose logarithm is about `log`, in a base that makes `unit` the logarithm of e.
INLINE real scale(Scaled x, real log, real unit) {
    if (RARE(!(fabs(log) < EXP_NORMAL_LIMIT * unit))) return scale_any(x, log, EXP_FINITE_LIMIT * unit);
    return scale_normal(x.mantissa, x.rounded);
}

INLINE real exp2_of_fraction(real f) {
#if GPU_SINGLE
    return gpu_flushing_exp2(f);
#else
    return mad(exp2_polynomial(f), f, 1);
#endif
}

INLINE Scaled exp2_scaled(real x) {
    real rounded = x + ROUNDER;
    return (Scaled){exp2_of_fraction(x - (rounded - ROUNDER)), rounded};
}

INLINE real full_range_exp2(real x) {
#if GPU_SINGLE
    return gpu_exp2(x);
#else
    return scale(exp2_scaled(x), x, LOG2_E);
#endif
}

INLINE Scaled exp_scaled(real x) {
    real rounded = round_to_ln2s(x);
#if GPU_SINGLE
    return (Scaled){exp2_of_fraction(fma(x, LOG2_E_REST, fma(x, LOG2_E, ROUNDER - rounded))), rounded};
#else
    real r = remove_ln2s(x, rounded);
    return (Scaled){mad(exp_polynomial(r), r, 1), rounded};
#endif
}

// Errs by less than half an ulp before its last rounding, so that results such as 10^3 come out exact.
INLINE Scaled exp_of_pair(Pair x) {
    real rounded = round_to_ln2s(x.high), n = rounded - ROUNDER;
    real high = mad(n, -LN2_HEAD, x.high), low = mad(n, -LN2_TAIL, x.low), r = high + low;
    Pair linear = exact_sum(1, high);
    return (Scaled){linear.high + mad(r * r, expm1_polynomial(r), low + linear.low), rounded};
}

// exp(x) = 2^n * (1 + mantissa)
INLINE Scaled expm1_scaled(real x) {
    real rounded = round_to_ln2s(x), r = remove_ln2s(x, rounded);
    return (Scaled){mad(r * r, expm1_polynomial(r), r), rounded};
}

// For |x| < EXP_NORMAL_LIMIT. The sign of a zero is lost.
INLINE real moderate_expm1(real x) {
    Scaled e = expm1_scaled(x);
    real power = scale_normal(1, e.rounded);
    return mad(power, e.mantissa, power - 1);
}
