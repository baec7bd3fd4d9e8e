// Functions of a number's exponent and bits.
#include "real.h"

INLINE bool has_exponent(real x) { return (x != 0) & (fabs(x) < INF); }

INLINE real normalised(real x) { return fabs(x) < SMALLEST_NORMAL ? x * (1 / EPSILON) : x; }

INLINE int exponent_of(real x) {
    int field = to_bits(fabs(normalised(x))) >> FRACTION_BITS;
    return field - (fabs(x) < SMALLEST_NORMAL ? BIAS + FRACTION_BITS : BIAS);
}

int BUILTIN(ilogb)(real x) { return has_exponent(x) ? exponent_of(x) : x == 0 ? FP_ILOGB0 : x != x ? FP_ILOGBNAN : INT_MAX; }

real BUILTIN(logb)(real x) { return has_exponent(x) ? exponent_of(x) : x == 0 ? -INF : fabs(x); }

real BUILTIN(frexp)(real x, private int *exponent) {
    *exponent = has_exponent(x) ? exponent_of(x) + 1 : 0;
    return has_exponent(x) ? from_bits((to_bits(normalised(x)) & (SIGN_BIT | FRACTION_MASK)) | to_bits(0.5f)) : x;
}

// As much of n as one factor can take. Going down it leaves enough for later that only the last product rounds.
INLINE int first_step(int n) { return n > BIAS ? BIAS : n < 1 - BIAS ? 2 - BIAS + FRACTION_BITS : 0; }

real BUILTIN(ldexp)(real x, int n) {
    if (RARE((n < 1 - BIAS) | (n > BIAS))) {
        int first = first_step(n), second = first_step(n - first);
        x = x * power_of_two(first) * power_of_two(second);
        n = __builtin_elementwise_max(__builtin_elementwise_min(n - first - second, BIAS), 1 - BIAS);
    }
    return x * power_of_two(n);
}

real BUILTIN(nan)(word code) { return from_bits(to_bits(QUIET_NAN) | (code & FRACTION_MASK)); }

// In integers, so that it is exact on a device that takes subnormal numbers for zero.
real BUILTIN(nextafter)(real x, real y) {
    word from = to_bits(x), to = to_bits(y), from_size = from & ~SIGN_BIT, to_size = to & ~SIGN_BIT;
    bool shrinks = (from_size > to_size) | ((from ^ to) >= SIGN_BIT), is_there = (from == to) | !(from_size | to_size);
    word next = from_size ? from + (shrinks ? -1 : 1) : (to & SIGN_BIT) | 1;
    return __builtin_isunordered(x, y) ? x + y : from_bits(is_there ? to : next);
}
