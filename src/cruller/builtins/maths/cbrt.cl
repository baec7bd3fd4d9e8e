// Newton's method on the inverse cube root, which needs no division.
#include "exp.h"
#include "log.h"

#define THIRD (TWO_THIRDS / 2)

real BUILTIN(cbrt)(real x) {
    Split parts = split_finite(fabs(x));
    real rounded = mad(parts.exponent, THIRD, ROUNDER), left_over = mad(rounded - ROUNDER, -3, parts.exponent);
    real a = (1 + parts.f) * (left_over < 0 ? REAL(0.5f) : left_over + 1);
    real inverse = inverse_cbrt_polynomial(parts.f) * (left_over < 0 ? CBRT2 : left_over > 0 ? 1 / CBRT2 : 1);
    if (!SINGLE) inverse = mad(inverse * THIRD, mad(-a * inverse, inverse * inverse, 1), inverse);
    real slope = inverse * inverse, root = a * slope;
    root = mad(fused(-root * root, root, a), slope * THIRD, root);
    return ((x != 0) & (fabs(x) < INF)) ? copysign(scale_normal(root, rounded), x) : x;
}
