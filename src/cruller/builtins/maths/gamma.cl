// Small arguments step to [1/2, 3/2] by the recurrence, which keeps factorials exact. Large ones use Stirling's series,
// and the reflection formula if they are negative.
#include "exp.h"
#include "log.h"
#include "trigonometric.h"

#define STIRLING_LIMIT 12

// 1 / gamma(1 + r) - 1
INLINE real inverse_gamma_excess(real r) { return r * inverse_gamma_polynomial(r); }

INLINE real small_gamma(real x) {
    real n = rint(x), r = x - n, product = 1;
    for (real k = at_most(n, 1); k < at_least(n, 1); k++) product *= n == 0 ? x : r + k;
    real inverse = 1 + inverse_gamma_excess(r);
    return (n > 0 ? product : 1) / (n > 0 ? inverse : inverse * product);
}

// For large |x|, gamma(x) = exp(+-log) * factor, with the sign of x on the logarithm.
INLINE real stirling_factor(real x) {
    real series = stirling_polynomial(1 / fabs(x));
    return x > 0 ? series : -PI / (x * circle_of_pis(x).sin * series);
}

INLINE bool is_pole(real x) { return (x <= 0) & (x == rint(x)); }

real BUILTIN(tgamma)(real x) {
    real result;
    if ((fabs(x) < STIRLING_LIMIT) | ((x == rint(x)) & (fabs(x) < 24))) {
        result = small_gamma(x);
    } else {
        real a = at_most(fabs(x), PICK(50, 200));
        Pair power = pair_times(log_as_pair(split_normal(a)), a - 0.5f), log = exact_sum(power.high, -a);
        log = (Pair){flip_sign(log.high, to_bits(x)), flip_sign(log.low + power.low, to_bits(x))};
        Scaled scaled = exp_of_pair(log);
        scaled.mantissa *= stirling_factor(x);
        result = scale_any(scaled, log.high, EXP_FINITE_LIMIT);
    }
    return (is_pole(x) & (x != 0)) ? QUIET_NAN : result;
}

real BUILTIN(lgamma_r)(real x, private int *sign) {
    real a = fabs(x), n = rint(x), result;
    if ((n == 1) | (n == 2)) {
        // Around the two zeros, gamma - 1 is found without cancellation.
        real excess = inverse_gamma_excess(x - n);
        result = finite_log1p(mad(n - 1, x - n, -excess) / (1 + excess), 0) + 0;
    } else if (a < STIRLING_LIMIT) {
        // Next to zero, gamma is 1 / x, which can overflow.
        real log = log_of_split(split_finite(a < EPSILON ? a : fabs(small_gamma(x))));
        result = a < EPSILON ? -log : log;
    } else {
        real log = mad(a - 0.5f, log_of_split(split_normal(a)) - 1, -0.5f);
        result = flip_sign(log, to_bits(x)) + log_of_split(split_normal(fabs(stirling_factor(x))));
    }
    *sign = (is_pole(x) | (x != x)) ? 0 : ((x < 0) & (floor(x) != 2 * floor(floor(x) * 0.5f))) ? -1 : 1;
    return is_pole(x) ? INF : a < INF ? result : a;
}

real BUILTIN(lgamma)(real x) {
    int sign;
    return BUILTIN(lgamma_r)(x, &sign);
}
