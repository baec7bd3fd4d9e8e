// What every maths source starts from. Each is compiled once for float and once for double, as `real`.
#pragma once
#pragma OPENCL FP_CONTRACT OFF

#define INLINE static inline __attribute__((always_inline))
// Called lane by lane, and so kept out of the vectorised code and its build time.
#define SLOW_PATH static __attribute__((noinline, const))
#define RARE(condition) __builtin_expect((condition), 0)

#if CRULLER_PRECISION == 32
#define SINGLE 1
typedef float real;
typedef uint word;
typedef int signed_word;
#define BUILTIN(name) __cruller_##name##_f32
#define RELAXED(name) __cruller_relaxed_##name##_f32
#define HALF(name) __cruller_##name##_f16
#define PICK(for_float, for_double) (for_float)
#else
#define SINGLE 0
typedef double real;
typedef ulong word;
typedef long signed_word;
#define BUILTIN(name) __cruller_##name##_f64
#define PICK(for_float, for_double) (for_double)
#endif

#define REAL(value) ((real)(value))
#define FRACTION_BITS PICK(23, 52)
#define BIAS PICK(127, 1023)
#define SIGN_BIT ((word)1 << (CRULLER_PRECISION - 1))
#define FRACTION_MASK (((word)1 << FRACTION_BITS) - 1)
#define EPSILON PICK(0x1p-23f, 0x1p-52)
#define SMALLEST_NORMAL PICK(0x1p-126f, 0x1p-1022)
#define INF REAL(__builtin_inff())
#define QUIET_NAN REAL(__builtin_nanf(""))
// Adding this rounds a small number to an integer, and leaves that integer in the sum's low bits.
#define ROUNDER PICK(0x1.8p23f, 0x1.8p52)

// Only what is a plain instruction in vectors. The arguments' types must agree, so a stray double does not compile.
#define fabs __builtin_elementwise_abs
#define copysign __builtin_elementwise_copysign
#define sqrt __builtin_elementwise_sqrt
#define floor __builtin_elementwise_floor
#define trunc __builtin_elementwise_trunc
#define rint __builtin_elementwise_roundeven
#define fma __builtin_elementwise_fma
#define mad multiply_add

// A pair stands for high + low, which has about twice the digits of a real.
typedef struct {
    real high, low;
} Pair;

INLINE word to_bits(real x) { return __builtin_astype(x, word); }
INLINE real from_bits(word bits) { return __builtin_astype(bits, real); }
INLINE bool is_negative(real x) { return (signed_word)to_bits(x) < 0; }
INLINE real flip_sign(real x, word by) { return from_bits(to_bits(x) ^ (by & SIGN_BIT)); }
INLINE real power_of_two(int n) { return from_bits((word)(n + BIAS) << FRACTION_BITS); }

// One instruction each, unlike fmin and fmax. A NaN in x is kept.
INLINE real at_most(real x, real limit) { return limit < x ? limit : x; }
INLINE real at_least(real x, real limit) { return limit > x ? limit : x; }

// Whether x is not in [low, high), for positive bounds, in one comparison. A NaN is outside.
INLINE bool is_outside(real x, real low, real high) { return to_bits(x) - to_bits(low) >= to_bits(high) - to_bits(low); }

#if CRULLER_HAS_FMA
INLINE real mad(real a, real b, real c) { return fma(a, b, c); }
INLINE real fused(real a, real b, real c) { return fma(a, b, c); }
#else
INLINE real mad(real a, real b, real c) { return a * b + c; }

INLINE real upper_half(real x) { return from_bits(to_bits(x) & (word)-1 << PICK(12, 27)); }

// a * b + c with the product's low digits kept: nearly an fma where the sum cancels, and nothing overflows.
INLINE real fused(real a, real b, real c) {
    real a_high = upper_half(a), a_low = a - a_high, b_high = upper_half(b), b_low = b - b_high, product = a * b;
    return (product + c) + ((((a_high * b_high - product) + a_high * b_low) + a_low * b_high) + a_low * b_low);
}
#endif

INLINE Pair exact_product(real a, real b) { return (Pair){a * b, fused(a, b, -(a * b))}; }

// The first term must be zero, or have no smaller an exponent than the second.
INLINE Pair exact_sum(real large, real small) { return (Pair){large + small, (large - (large + small)) + small}; }

INLINE Pair pair_times(Pair a, real b) {
    Pair product = exact_product(a.high, b);
    return (Pair){product.high, mad(a.low, b, product.low)};
}

#if SINGLE
#include "coefficients_f32.h"
#else
#include "coefficients_f64.h"
#endif

float __cruller_rsqrt_estimate(float) __attribute__((const));
float __cruller_reciprocal_estimate(float) __attribute__((const));

#if CRULLER_VULKAN
float __cruller_sqrt_estimate(float) __attribute__((const));
float __cruller_exp2_estimate(float) __attribute__((const));
float __cruller_log2_estimate(float) __attribute__((const));
#endif

#define GPU_SINGLE (CRULLER_GPU && SINGLE)
#if GPU_SINGLE
float gpu_exp2(float) __asm("llvm.nvvm.ex2.approx.f32") __attribute__((const));
float gpu_flushing_exp2(float) __asm("llvm.nvvm.ex2.approx.ftz.f32") __attribute__((const));
float gpu_log2(float) __asm("llvm.nvvm.lg2.approx.f") __attribute__((const));
float gpu_sin(float) __asm("llvm.nvvm.sin.approx.ftz.f") __attribute__((const));
float gpu_cos(float) __asm("llvm.nvvm.cos.approx.ftz.f") __attribute__((const));
float gpu_sqrt(float) __asm("llvm.nvvm.sqrt.approx.f") __attribute__((const));
float gpu_flushing_reciprocal(float) __asm("llvm.nvvm.rcp.approx.ftz.f") __attribute__((const));
#elif CRULLER_GPU
double gpu_rsqrt(double) __asm("llvm.nvvm.rsqrt.approx.d") __attribute__((const));
double gpu_rough_reciprocal(double) __asm("llvm.nvvm.rcp.approx.ftz.d") __attribute__((const));
#endif

// 1 / x to one ulp, where both are normal numbers.
INLINE real reciprocal(real x) {
#if GPU_SINGLE
    return gpu_flushing_reciprocal(x);
#elif CRULLER_GPU
    double estimate = gpu_rough_reciprocal(x), error = fma(-x, estimate, 1.0);
    return fma(estimate, fma(error, error, error), estimate);
#else
    return 1 / x;
#endif
}
