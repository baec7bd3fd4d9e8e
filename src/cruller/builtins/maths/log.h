// Logarithms split x into 2^exponent * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
#pragma once
#include "real.h"

typedef struct {
    real exponent, f;
} Split;

// Right for positive normal numbers. For any other bits, f is still in its range.
INLINE Split split_normal(real x) {
#if SINGLE
    word shifted = to_bits(x) - to_bits(SQRT_HALF);
    real exponent = (signed_word)shifted >> FRACTION_BITS;
#else
    // Few machines convert vectors of longs.
    word shifted = to_bits(x) + (to_bits(1) - to_bits(SQRT_HALF));
    real exponent = from_bits(shifted >> FRACTION_BITS | to_bits(ROUNDER)) - (ROUNDER + BIAS);
#endif
    return (Split){exponent, from_bits((shifted & FRACTION_MASK) + to_bits(SQRT_HALF)) - 1};
}

// Right for every positive finite number.
INLINE Split split_finite(real x) {
    bool subnormal = x < SMALLEST_NORMAL;
    Split parts = split_normal(subnormal ? x * (1 / EPSILON) : x);
    return (Split){subnormal ? parts.exponent - FRACTION_BITS : parts.exponent, parts.f};
}

// Where the logarithm is infinite or NaN, so is the exponent, which carries that into the result.
INLINE Split split_any(real x) {
    if (RARE(is_outside(x, SMALLEST_NORMAL, INF))) {
        Split parts = split_normal(x * (1 / EPSILON));
        real exponent = x < SMALLEST_NORMAL ? parts.exponent - FRACTION_BITS : INF;
        return (Split){x > 0 ? exponent : x == 0 ? -INF : QUIET_NAN, parts.f};
    }
    return split_normal(x);
}

// log(1 + f) - f, as two factors for the caller's multiply-add.
typedef struct {
    real left, right;
} Factors;

INLINE Factors log_curvature(real f) {
#if SINGLE
    return (Factors){f * f, log1p_polynomial(f)};
#else
    // log(1 + f) = 2 atanh(s), and 2 s = f - s f.
    real s = CRULLER_GPU ? f * reciprocal(2 + f) : f / (2 + f), square = s * s;
    return (Factors){s, mad(square, atanh_polynomial(square), -f)};
#endif
}

INLINE real log_of_split(Split x) {
    Factors curve = log_curvature(x.f);
    return mad(x.exponent, LN2, mad(curve.left, curve.right, x.f));
}

// log(1 + x) + doublings * log(2), for finite x > -1.
INLINE real finite_log1p(real x, real doublings) {
    real sum = 1 + x, lost = (x - (sum - 1)) * reciprocal(sum);
    Split parts = split_normal(sum);
    Factors curve = log_curvature(parts.f);
    real exponent = parts.exponent + doublings;
    return mad(exponent, LN2_HEAD, parts.f + mad(curve.left, curve.right, mad(exponent, LN2_TAIL, lost)));
}

// The logarithm with enough spare digits to be multiplied up to the largest argument of exp.
INLINE Pair log_as_pair(Split x) {
    real inverse = reciprocal(2 + x.f), s = x.f * inverse, square = s * s;
    real s_low = fused(-s, x.f, mad(s, -2, x.f)) * inverse;
    Pair sum = exact_sum(x.exponent * LN2_HEAD, 2 * s);
    real small = mad(s_low, mad(square, 2, 2), mad(x.exponent, LN2_TAIL, sum.low));
#if SINGLE
    return exact_sum(sum.high, mad(s * square, atanh_polynomial(square), small));
#else
    Pair cube = pair_times(exact_product(s, s), s), term = pair_times(cube, TWO_THIRDS);
    sum = exact_sum(sum.high, term.high);
    real factor = mad(square, atanh_tail_polynomial(square), TWO_THIRDS_REST);
    return exact_sum(sum.high, mad(cube.high, factor, small + (sum.low + term.low)));
#endif
}

#if SINGLE
// To 2^-22, or 3 ulp if that is more.
INLINE float quick_log2(float x) {
#if CRULLER_GPU
    return gpu_log2(x);
#elif CRULLER_VULKAN
    return __cruller_log2_estimate(x);
#else
    Split parts = split_any(x);
    return mad(parts.f, log2_polynomial(parts.f), parts.exponent);
#endif
}
#endif
