#include "exp.h"

real BUILTIN(erf)(real x) {
    real a = at_most(fabs(x), PICK(4, 6));
    return copysign(moderate_expm1(-a * erf_polynomial(a)), x);
}

real BUILTIN(erfc)(real x) {
    const real centre = PICK(2, 4);
    real a = at_most(fabs(x), PICK(10.5f, 27.5)), inverse = reciprocal(a + centre);
    Pair log = exact_product(-a, a);
    Scaled tail = exp_of_pair(log);
    tail.mantissa *= erfc_polynomial((a - centre) * inverse) * inverse;
    real result = a < EPSILON / 8 ? 1 : scale_any(tail, log.high, EXP_FINITE_LIMIT);
    return x < 0 ? 2 - result : result;
}
