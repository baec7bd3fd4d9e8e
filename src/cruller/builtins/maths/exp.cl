#include "exp.h"

real BUILTIN(exp)(real x) {
#if GPU_SINGLE
    // With n held to the normal range, the instruction's own range does the rest, and there is no branch.
    float rounded = round_to_ln2s(__builtin_fminf(__builtin_fmaxf(x, -87), 88));
    return exp2_of_fraction(fma(x, LOG2_E_REST, fma(x, LOG2_E, ROUNDER - rounded))) * scale_normal(1, rounded);
#else
    return scale(exp_scaled(x), x, 1);
#endif
}

real BUILTIN(exp2)(real x) { return full_range_exp2(x); }

real BUILTIN(exp10)(real x) { return scale(exp_of_pair(pair_times((Pair){LN10, LN10_REST}, x)), x, LOG10_E); }

real BUILTIN(expm1)(real x) {
    Scaled e = expm1_scaled(at_most(at_least(x, -40), PICK(89, 710)));
    // Half of 2^n is finite for every finite result.
    real power = scale_normal(0.5f, e.rounded);
    real result = 2 * mad(power, e.mantissa, power - 0.5f);
    return fabs(x) >= EPSILON / 4 ? result : x;
}
