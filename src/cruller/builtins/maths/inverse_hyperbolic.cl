#include "log.h"

// From here on asinh(x) and acosh(x) are log(2 x), and must not square x.
#define LARGE REAL(0x1p28f)

real BUILTIN(asinh)(real x) {
    real a = fabs(x), excess = a + a * a / (1 + sqrt(mad(a, a, 1)));
    real result = finite_log1p(a < LARGE ? excess : a - 1, a < LARGE ? 0 : 1);
    return a < INF ? copysign(result, x) : x;
}

real BUILTIN(acosh)(real x) {
    real d = x - 1, excess = d + sqrt(mad(d, d, 2 * d));
    real result = finite_log1p(x < LARGE ? excess : d, x < LARGE ? 0 : 1);
    return x == INF ? x : x >= 1 ? result : QUIET_NAN;
}

real BUILTIN(atanh)(real x) {
    real a = fabs(x), result = finite_log1p(2 * a / (1 - a), 0) * 0.5f;
    return copysign(a < 1 ? result : a == 1 ? INF : QUIET_NAN, x);
}
