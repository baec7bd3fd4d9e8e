// Sines and cosines of arguments that a few multiply-adds can reduce.
#pragma once
#include "real.h"

#define REDUCTION_LIMIT REAL(PICK(0x1p15f, CRULLER_HAS_FMA ? 0x1p40 : 0x1p20))

typedef struct {
    real sin, cos;
} Circle;

// x - n * unit * pi, where the unit is a power of two.
INLINE real remove_pis(real x, real n, real unit) {
#if CRULLER_HAS_FMA
    return fma(n, -PI_PART2 * unit, fma(n, -PI_PART1 * unit, fma(n, -PI_PART0 * unit, x)));
#elif CRULLER_VULKAN
    real rest = fused(n, -PI_PART2 * unit, fused(n, -PI_PART1 * unit, fused(n, -PI_PART0 * unit, x)));
    return n == 0 ? x : rest; // which keeps the sign of zero
#elif SINGLE
    return x - n * (PI_SHORT0 * unit) - n * (PI_SHORT1 * unit);
#else
    return x - n * (PI_SHORT0 * unit) - n * (PI_SHORT1 * unit) - n * (PI_SHORT2 * unit) - n * (PI_SHORT3 * unit);
#endif
}

// sin(r + n pi) for |r| <= pi / 2, given n + ROUNDER. Rounding must not carry it past 1.
INLINE real sine_of_half_turns(real r, real rounded) {
    real square = r * r, sine = flip_sign(r, to_bits(rounded) << (CRULLER_PRECISION - 1));
    return at_least(at_most(sine * mad(square, wide_sin_polynomial(square), 1), 1), -1);
}

INLINE real moderate_sin(real x) {
    real rounded = mad(x, INVERSE_PI, ROUNDER);
    return sine_of_half_turns(remove_pis(x, rounded - ROUNDER, 1), rounded);
}

INLINE real moderate_cos(real x) {
    real a = fabs(x), rounded = mad(a, INVERSE_PI, -0.5f) + (ROUNDER + 1);
    return sine_of_half_turns(remove_pis(a, (rounded - ROUNDER) - 0.5f, 1), rounded);
}

// The point at r + n pi / 2 for |r| <= pi / 4, given n + ROUNDER.
INLINE Circle circle_of_quarter_turns(real r, real rounded) {
    real square = r * r, sin = r * mad(square, sin_polynomial(square), 1), cos = mad(square, cos_polynomial(square), 1);
    word n = to_bits(rounded);
    return (Circle){
        flip_sign(n & 1 ? cos : sin, n << (CRULLER_PRECISION - 2)),
        flip_sign(n & 1 ? sin : cos, (n + 1) << (CRULLER_PRECISION - 2)),
    };
}

INLINE Circle moderate_circle(real x) {
    real rounded = mad(x, 2 * INVERSE_PI, ROUNDER);
    return circle_of_quarter_turns(remove_pis(x, rounded - ROUNDER, 0.5f), rounded);
}

// The point at x pi, for any x. Zeros have the signs that sinpi and cospi prescribe.
INLINE Circle circle_of_pis(real x) {
    real within_turn = x - 2 * rint(x * 0.5f), rounded = mad(within_turn, 2, ROUNDER);
    real r = mad(rounded - ROUNDER, -0.5f, within_turn);
    Circle point = circle_of_quarter_turns(mad(r, PI, r * PI_REST), rounded);
    return (Circle){point.sin == 0 ? copysign(REAL(0), x) : point.sin, point.cos + 0};
}

#if SINGLE
// Accurate in absolute terms, and less so as x grows.
#if CRULLER_GPU
INLINE float quick_sin(float x) { return gpu_sin(x); }
INLINE float quick_cos(float x) { return gpu_cos(x); }
INLINE Circle quick_circle(float x) { return (Circle){gpu_sin(x), gpu_cos(x)}; }
#else
INLINE float quick_sin(float x) { return moderate_sin(x); }
INLINE float quick_cos(float x) { return moderate_cos(x); }
INLINE Circle quick_circle(float x) { return moderate_circle(x); }
#endif
#endif
