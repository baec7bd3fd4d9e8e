// The native_ and half_ functions, and those of -cl-fast-relaxed-math, that are cheaper than their accurate namesakes.
#include "exp.h"
#include "log.h"
#include "trigonometric.h"

#if SINGLE
// With no branch: results below 2^-126.5 are zero, and those from 2^127.5 infinite.
INLINE float quick_exp2(float x) {
#if CRULLER_GPU
    return gpu_flushing_exp2(x);
#elif CRULLER_VULKAN
    return __cruller_exp2_estimate(x);
#else
    Scaled power = exp2_scaled(at_most(at_least(x, -127), 128));
    return power.mantissa * scale_normal(1, power.rounded);
#endif
}

#define IN_HARDWARE (CRULLER_GPU || CRULLER_VULKAN)

// The GPU's logarithm has an absolute error, which leaves no correct digit close to 1.
INLINE float relative_log2(float x) { return IN_HARDWARE && fabs(x - 1) < 0x1p-11f ? (x - 1) * LOG2_E : quick_log2(x); }

INLINE float quick_divide(float x, float y) { return IN_HARDWARE ? x * __cruller_reciprocal_estimate(y) : x / y; }

float BUILTIN(native_exp)(float x) { return quick_exp2(x * LOG2_E); }
float BUILTIN(native_exp2)(float x) { return quick_exp2(x); }
float BUILTIN(native_exp10)(float x) { return quick_exp2(x * LOG2_10); }
float BUILTIN(native_log)(float x) { return relative_log2(x) * LN2; }
float BUILTIN(native_log2)(float x) { return relative_log2(x); }
float BUILTIN(native_log10)(float x) { return relative_log2(x) * LOG10_2; }
float BUILTIN(native_powr)(float x, float y) { return quick_exp2(y * quick_log2(x)); }
float BUILTIN(native_sin)(float x) { return quick_sin(x); }
float BUILTIN(native_cos)(float x) { return quick_cos(x); }
float BUILTIN(native_recip)(float x) { return quick_divide(1, x); }
float BUILTIN(native_divide)(float x, float y) { return quick_divide(x, y); }

float BUILTIN(native_tan)(float x) {
    Circle point = quick_circle(x);
    return quick_divide(point.sin, point.cos);
}

float BUILTIN(half_exp)(float x) { return full_range_exp2(x * LOG2_E); }
float BUILTIN(half_exp2)(float x) { return full_range_exp2(x); }
float BUILTIN(half_exp10)(float x) { return full_range_exp2(x * LOG2_10); }
float BUILTIN(half_log)(float x) { return log_of_split(split_any(x)); }
float BUILTIN(half_log2)(float x) { return BUILTIN(half_log)(x) * LOG2_E; }
float BUILTIN(half_log10)(float x) { return BUILTIN(half_log)(x) * LOG10_E; }
float BUILTIN(half_recip)(float x) { return 1 / x; }
float BUILTIN(half_divide)(float x, float y) { return x / y; }

float RELAXED(exp10)(float x) { return full_range_exp2(x * LOG2_10); }
float RELAXED(log2)(float x) { return quick_log2(x); }
float RELAXED(sin)(float x) { return quick_sin(x); }
float RELAXED(cos)(float x) { return quick_cos(x); }
float RELAXED(tan)(float x) { return BUILTIN(native_tan)(x); }

float RELAXED(sincos)(float x, private float *cosine) {
    Circle point = quick_circle(x);
    *cosine = point.cos;
    return point.sin;
}

#if CRULLER_GPU
float RELAXED(exp)(float x) { return gpu_exp2(x * LOG2_E); }
float RELAXED(log)(float x) { return gpu_log2(x) * LN2; }
#endif
#endif
