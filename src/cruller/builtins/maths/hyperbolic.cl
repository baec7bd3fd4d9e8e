#include "exp.h"

// With a = n ln 2 + r, the addition formulas need no division. Both results are halved, to stay finite.
typedef struct {
    real sinh, cosh;
} Halves;

INLINE Halves hyperbolic_halves(real a) {
    a = at_most(a, PICK(89.5f, 710.6));
    real rounded = round_to_ln2s(a), r = remove_ln2s(a, rounded), square = r * r;
    real sinh_r = mad(r * square, sinh_polynomial(square), r), cosh_r_minus_1 = square * cosh_polynomial(square);
    real up = scale_normal(0.25f, rounded), down = scale_normal(0.25f, at_least(2 * ROUNDER - rounded, ROUNDER - 64));
    real sinh_n = up - down, cosh_n = up + down;
    return (Halves){
        mad(sinh_n, cosh_r_minus_1, mad(cosh_n, sinh_r, sinh_n)),
        mad(sinh_n, sinh_r, cosh_n * cosh_r_minus_1) + cosh_n,
    };
}

real BUILTIN(sinh)(real x) { return fabs(x) >= EPSILON ? copysign(2 * hyperbolic_halves(fabs(x)).sinh, x) : x; }

real BUILTIN(cosh)(real x) { return 2 * hyperbolic_halves(fabs(x)).cosh; }

real BUILTIN(tanh)(real x) {
    real t = moderate_expm1(2 * at_most(fabs(x), 20));
    return copysign(t / (t + 2), x);
}
