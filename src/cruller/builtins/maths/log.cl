#include "log.h"

real BUILTIN(log)(real x) { return log_of_split(split_any(x)); }

real BUILTIN(log2)(real x) {
    Split parts = split_any(x);
    Factors curve = log_curvature(parts.f);
    return mad(parts.f, LOG2_E, curve.left * curve.right * LOG2_E) + parts.exponent;
}

real BUILTIN(log10)(real x) {
    Split parts = split_any(x);
    Factors curve = log_curvature(parts.f);
    real small = mad(curve.left * curve.right, LOG10_E, parts.exponent * LOG10_2_TAIL);
    return mad(parts.exponent, LOG10_2_HEAD, mad(parts.f, LOG10_E, small));
}

real BUILTIN(log1p)(real x) {
    real result = copysign(finite_log1p(x, 0), x);
    if (RARE(is_outside(1 + x, SMALLEST_NORMAL, INF))) return x > 0 ? x : x == -1 ? -INF : QUIET_NAN;
    return result;
}
