#include "root.h"

real BUILTIN(sqrt)(real x) { return sqrt(x); }

real BUILTIN(rsqrt)(real x) {
#if REFINES_ESTIMATE && CRULLER_ESTIMATE_BITS < 14
    float result = normal_rsqrt(x);
    if (RARE(is_outside(x, SMALLEST_NORMAL, INF))) return 1 / sqrt(x);
    return result;
#else
    return quick_rsqrt(x);
#endif
}

#if SINGLE
float RELAXED(sqrt)(float x) { return quick_sqrt(x); }
float BUILTIN(native_sqrt)(float x) { return quick_sqrt(x); }
float BUILTIN(half_sqrt)(float x) { return quick_sqrt(x); }
float BUILTIN(native_rsqrt)(float x) { return quick_rsqrt(x); }
float BUILTIN(half_rsqrt)(float x) { return rough_rsqrt(x); }
#endif
