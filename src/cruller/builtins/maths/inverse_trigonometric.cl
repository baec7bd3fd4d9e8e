// Each angle is computed in radians or in half turns: `radian` and `half_turn` are those two in the result's unit.
#include "real.h"

// asin(a) up to 1/2, and beyond that acos(a) / 2.
INLINE real folded_asin(real a) {
    real square = a > 0.5f ? mad(a, -0.5f, 0.5f) : a * a, s = a > 0.5f ? sqrt(square) : a;
    return mad(s * square, asin_polynomial(square), s);
}

INLINE real arcsine(real x, real radian, real half_turn) {
    real angle = folded_asin(fabs(x));
    return copysign(fabs(x) > 0.5f ? mad(angle, -2 * radian, half_turn / 2) : angle * radian, x);
}

INLINE real arccosine(real x, real radian, real half_turn) {
    real angle = copysign(folded_asin(fabs(x)), x);
    return fabs(x) > 0.5f ? mad(angle, 2 * radian, x < 0 ? half_turn : 0) : mad(angle, -radian, half_turn / 2);
}

// For 0 <= t <= 1.
INLINE real small_atan(real t, real radian, real half_turn) {
    real square = t * t;
    return t == 1 ? half_turn / 4 : mad(t * square, atan_polynomial(square), t) * radian;
}

INLINE real arctangent(real x, real radian, real half_turn) {
    real a = fabs(x), angle = small_atan(a > 1 ? reciprocal(at_most(a, 0x1p100f)) : a, radian, half_turn);
    return copysign(a > 1 ? half_turn / 2 - (radian == 1 ? angle - PI_REST / 2 : angle) : angle, x);
}

INLINE real direction(real y, real x, real radian, real half_turn) {
    real across = fabs(x), up = fabs(y);
    bool steep = up > across;
    real slope = (steep ? across : up) / (steep ? up : across);
    // Two zeros lie on the axis, two infinities on the diagonal.
    real angle = small_atan(up == across ? (up == 0 ? 0 : 1) : slope, radian, half_turn);
    real base = steep ? half_turn / 2 : is_negative(x) ? half_turn : 0;
    return copysign(base + flip_sign(steep ? -angle : angle, to_bits(x)), y);
}

real BUILTIN(asin)(real x) { return arcsine(x, 1, PI); }
real BUILTIN(acos)(real x) { return arccosine(x, 1, PI); }
real BUILTIN(atan)(real x) { return arctangent(x, 1, PI); }
real BUILTIN(atan2)(real y, real x) { return direction(y, x, 1, PI); }
real BUILTIN(asinpi)(real x) { return arcsine(x, INVERSE_PI, 1); }
real BUILTIN(acospi)(real x) { return arccosine(x, INVERSE_PI, 1); }
real BUILTIN(atanpi)(real x) { return arctangent(x, INVERSE_PI, 1); }
real BUILTIN(atan2pi)(real y, real x) { return direction(y, x, INVERSE_PI, 1); }
