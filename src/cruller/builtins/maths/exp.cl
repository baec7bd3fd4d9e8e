#include "exp.h"

real BUILTIN(exp)(real x) { return scale(exp_scaled(x), x, 1); }

real BUILTIN(exp2)(real x) { return full_range_exp2(x); }

real BUILTIN(exp10)(real x) { return scale(exp_of_pair(pair_times((Pair){LN10, LN10_REST}, x)), x, LOG10_E); }

real BUILTIN(expm1)(real x) {
    Scaled e = expm1_scaled(at_most(at_least(x, -40), PICK(89, 710)));
    // Half of 2^n is finite for every finite result.
    real power = scale_normal(0.5f, e.rounded);
    real result = 2 * mad(power, e.mantissa, power - 0.5f);
    return fabs(x) >= EPSILON / 4 ? result : x;
}
