// Reciprocal square roots: the machine's estimate, refined where that beats a root and a division.
#pragma once
#include "real.h"

#define REFINES_ESTIMATE (SINGLE && (CRULLER_HAS_FMA || CRULLER_VULKAN) && CRULLER_ESTIMATE_BITS >= 11)

#if REFINES_ESTIMATE
// Improves the estimate y of 1 / sqrt(x), given its error 1 - x y^2.
INLINE float refine_rsqrt(float y, float error) {
    if (CRULLER_ESTIMATE_BITS >= 22) return y;
    if (CRULLER_ESTIMATE_BITS >= 14) return fma(0.5f * y, error, y);
    return fma(y * error, fma(error, 0.375f, 0.5f), y);
}

INLINE float rsqrt_error(float x, float y) { return fma(-(x * y), y, 1.0f); }
#endif

// Where it refines an estimate, for positive normal numbers only.
INLINE real normal_rsqrt(real x) {
#if REFINES_ESTIMATE
    float y = __cruller_rsqrt_estimate(x);
    return refine_rsqrt(y, rsqrt_error(x, y));
#elif CRULLER_GPU
    return gpu_rsqrt(x);
#elif CRULLER_HAS_FMA && CRULLER_ESTIMATE_BITS >= 11
    if (RARE(is_outside(x, 0x1p-126, 0x1p127))) return 1 / sqrt(x);
    // The square of a float is exact. The series is that of 1 / sqrt(1 - error).
    double y = __cruller_rsqrt_estimate((float)x), error = fma(-x, y * y, 1.0);
    return fma(y * error, fma(fma(fma(error, 35 / 128.0, 5 / 16.0), error, 3 / 8.0), error, 0.5), y);
#else
    return 1 / sqrt(x);
#endif
}

// Subnormal numbers count as zero if they do to the estimate.
INLINE real quick_rsqrt(real x) {
#if REFINES_ESTIMATE
    // For zero and infinity the estimate is exact and its error NaN or infinite. Any positive error keeps it.
    float y = __cruller_rsqrt_estimate(x), error = rsqrt_error(x, y);
    if (CRULLER_ESTIMATE_BITS < 14) error = fabs(error) < 1 ? error : 1;
    return refine_rsqrt(y, error < 1 ? error : 1);
#else
    return normal_rsqrt(x);
#endif
}

#if SINGLE
// To 8192 ulp.
INLINE float rough_rsqrt(float x) { return CRULLER_ESTIMATE_BITS >= 11 ? __cruller_rsqrt_estimate(x) : 1 / sqrt(x); }

INLINE float quick_sqrt(float x) {
#if CRULLER_GPU
    return gpu_sqrt(x);
#elif CRULLER_VULKAN
    return __cruller_sqrt_estimate(x);
#else
    return sqrt(x);
#endif
}
#endif
