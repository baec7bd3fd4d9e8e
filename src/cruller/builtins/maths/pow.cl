// Powers are exp(y log|x|), with the logarithm and the product held in pairs.
#include "exp.h"
#include "log.h"

INLINE Pair log_of_magnitude(real x) { return log_as_pair(split_finite(fabs(x))); }

INLINE bool is_ordinary(real x, Pair log) {
    return !is_outside(x, SMALLEST_NORMAL, INF) & (fabs(log.high) < EXP_NORMAL_LIMIT);
}

// |x|^y, given what the ordinary path made of it. Gives NaN for 0^0, inf^0 and 1^inf.
INLINE real any_magnitude(real x, real y, Pair log, Scaled power) {
    real a = fabs(x);
    return scale_any(power, a == 0 ? y * -INF : a < INF ? log.high : y * a, EXP_FINITE_LIMIT);
}

INLINE bool is_odd(real y) { return fabs(y - 2 * rint(y * 0.5f)) == 1; }

INLINE real with_sign_of_power(real magnitude, real x, bool odd) { return odd ? copysign(magnitude, x) : magnitude; }

// An int has more digits than a float.
INLINE Pair int_as_pair(int n) {
#if SINGLE
    int low = n % 256;
    return exact_sum(n - low, low);
#else
    return (Pair){n, 0};
#endif
}

real BUILTIN(pow)(real x, real y) {
    // Much the commonest exponent, and usually a constant, which leaves nothing else of this function.
    if (y == 2) return x * x;
    Pair log = pair_times(log_of_magnitude(x), y);
    Scaled power = exp_of_pair(log);
    if (RARE(!is_ordinary(x, log))) {
        real result = with_sign_of_power(any_magnitude(x, y, log, power), x, is_odd(y));
        result = ((x < 0) & (x > -INF) & (y != rint(y))) ? QUIET_NAN : result;
        return ((y == 0) | (x == 1) | ((x == -1) & (fabs(y) == INF))) ? 1 : result;
    }
    return scale_normal(power.mantissa, power.rounded);
}

real BUILTIN(powr)(real x, real y) {
    Pair log = pair_times(log_of_magnitude(x), y);
    Scaled power = exp_of_pair(log);
    if (RARE(!is_ordinary(x, log))) return x < 0 ? QUIET_NAN : any_magnitude(x, y, log, power);
    return scale_normal(power.mantissa, power.rounded);
}

real BUILTIN(pown)(real x, int n) {
    if (n == 2) return x * x;
    Pair y = int_as_pair(n), base = log_of_magnitude(x), log = pair_times(base, y.high);
    if (SINGLE) log.low = mad(base.high, y.low, log.low);
    Scaled power = exp_of_pair(log);
    real magnitude = scale_normal(power.mantissa, power.rounded);
    if (RARE(!is_ordinary(fabs(x), log))) magnitude = n == 0 ? 1 : any_magnitude(x, y.high, log, power);
    return with_sign_of_power(magnitude, x, n & 1);
}

real BUILTIN(rootn)(real x, int n) {
    // Where a float cannot hold n, the logarithm is so small that its error does not show.
    real y = n, inverse = 1 / y;
    Pair base = log_of_magnitude(x);
    real high = base.high * inverse;
    Pair log = {high, (fused(-high, y, base.high) + base.low) * inverse};
    Scaled power = exp_of_pair(log);
    real magnitude = scale_normal(power.mantissa, power.rounded);
    if (RARE(!is_ordinary(fabs(x), log))) magnitude = n == 0 ? QUIET_NAN : any_magnitude(x, y, log, power);
    return n & 1 ? copysign(magnitude, x) : x < 0 ? QUIET_NAN : magnitude;
}

#if SINGLE
float RELAXED(pow)(float x, float y) {
    if (y == 2) return x * x;
    return y == 0 ? 1 : with_sign_of_power(full_range_exp2(y * quick_log2(fabs(x))), x, is_odd(y));
}

float RELAXED(powr)(float x, float y) { return full_range_exp2(y * quick_log2(x)); }

float BUILTIN(half_powr)(float x, float y) { return BUILTIN(powr)(x, y); }
#endif
