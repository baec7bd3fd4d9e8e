// Remainders are exact, and one fma finds them while the quotient is small.
#include "real.h"

#define STEP PICK(0x1p20f, 0x1p30)

typedef struct {
    real quotient, rest;
} Division;

// For a >= 0 and finite b > 0, with a quotient of at most STEP.
INLINE Division divide_short(real a, real b) {
#if CRULLER_VULKAN
    // A rest that is subnormal might lose its sign.
    real up = b < 0x1p-64f ? 0x1p64f : 1, down = b < 0x1p-64f ? 0x1p-64f : 1;
    real quotient = trunc(a / b), rest = fma(-quotient, b * up, a * up);
    return rest < 0 ? (Division){quotient - 1, (rest + b * up) * down} : (Division){quotient, rest * down};
#else
    real quotient = trunc(a / b), rest = fma(-quotient, b, a);
    // The quotient may have been rounded up to an integer.
    return rest < 0 ? (Division){quotient - 1, rest + b} : (Division){quotient, rest};
#endif
}

// Takes multiples of b * STEP from a, until less than that is left.
SLOW_PATH real shorten(real a, real b) {
    if (!(a < INF && b > 0)) return QUIET_NAN;
    real multiple = b;
    while (multiple * STEP <= a) multiple *= STEP;
    for (; multiple > b; multiple *= 1 / STEP) a = divide_short(a, multiple).rest;
    return a;
}

// The quotient is right in its low bits only.
INLINE Division divide_magnitudes(real x, real y) {
    real a = fabs(x), b = fabs(y);
    if (RARE(!(a < b * STEP))) a = shorten(a, b);
    return a < b ? (Division){0, a} : divide_short(a, b);
}

INLINE Division divide_to_nearest(real x, real y) {
    real scale = 1;
#if CRULLER_VULKAN
    // A rest that is flushed to zero might have been nearer to the divisor.
    if (RARE(fabs(y) < 0x1p-64f)) {
        if (!(fabs(x) < fabs(y) * STEP)) x = copysign(shorten(fabs(x), fabs(y)), x);
        x *= 0x1p64f, y *= 0x1p64f, scale = 0x1p-64f;
    }
#endif
    Division down = divide_magnitudes(x, y);
    real rest_up = down.rest - fabs(y);
    bool up = (down.rest > -rest_up) | ((down.rest == -rest_up) & (bool)(to_bits(down.quotient + ROUNDER) & 1));
    return (Division){up ? down.quotient + 1 : down.quotient, flip_sign(up ? rest_up : down.rest, to_bits(x)) * scale};
}

real BUILTIN(fmod)(real x, real y) { return copysign(divide_magnitudes(x, y).rest, x); }

real BUILTIN(remainder)(real x, real y) { return divide_to_nearest(x, y).rest; }

real BUILTIN(remquo)(real x, real y, private int *quotient) {
    Division division = divide_to_nearest(x, y);
    int low_bits = division.rest == division.rest ? to_bits(division.quotient + ROUNDER) & 127 : 0;
    *quotient = is_negative(x) != is_negative(y) ? -low_bits : low_bits;
    return division.rest;
}
