#include "trigonometric.h"

#define WORD_BITS CRULLER_PRECISION
#define HALF_PI_REST 0x1.1a62633145c07p-54  // pi / 2 - M_PI_2

static constant word two_over_pi[] = {TWO_OVER_PI_WORDS};

// The word of 2 / pi that starts at a bit of the table.
INLINE word digits_at(uint bit) {
    uint index = bit / WORD_BITS, shift = bit % WORD_BITS;
    return two_over_pi[index] << shift | two_over_pi[index + 1] >> 1 >> (WORD_BITS - 1 - shift);
}

INLINE word high_product(word a, word b) {
#if SINGLE
    return (ulong)a * b >> 32;
#else
    ulong a_low = (uint)a, b_low = (uint)b, middle = (a >> 32) * b_low + (a_low * b_low >> 32);
    return (a >> 32) * (b >> 32) + (middle >> 32) + ((a_low * (b >> 32) + (uint)middle) >> 32);
#endif
}

// sin(x + quarter_turns * pi / 2) for |x| >= 1, by Payne and Hanek's reduction: of the digits of 2 / pi, the early ones
// add only whole turns to the product with x, and the late ones too little to matter.
SLOW_PATH real huge_sin(real x, uint quarter_turns) {
    if (!(fabs(x) < INF)) return x - x;
    word mantissa = (to_bits(x) & FRACTION_MASK) | (FRACTION_MASK + 1);
    uint bit = (uint)(to_bits(fabs(x)) >> FRACTION_BITS) + (2 * WORD_BITS - 2 - BIAS - FRACTION_BITS);

    // The angle as a fraction of a turn, in two words.
    word middle = digits_at(bit + WORD_BITS), carried = high_product(mantissa, digits_at(bit + 2 * WORD_BITS));
    word low = mantissa * middle + carried;
    word high = mantissa * digits_at(bit) + high_product(mantissa, middle) + (low < carried);
    if (x < 0) high = ~high, low = ~low;

    // The nearest quarter turn, and the size of what is left of one.
    quarter_turns += (high + (SIGN_BIT >> 2)) >> (WORD_BITS - 2);
    high = high << 2 | low >> (WORD_BITS - 2), low <<= 2;
    word side = (signed_word)high >> (WORD_BITS - 1);
    high ^= side, low ^= side;
    int zeros = PICK(__builtin_clz(high | 1), __builtin_clzl(high | 1));
    word digits = high << (zeros - 1) | low >> 1 >> (WORD_BITS - zeros), tail = digits & PICK(0xff, 0x7ff);
    real unit = flip_sign(power_of_two(-WORD_BITS - zeros), side);
    Pair part = {(signed_word)(digits - tail) * unit, (signed_word)tail * unit}, r = pair_times(part, PI);
    r = exact_sum(r.high, mad(part.high, PI_REST, r.low));

    real square = r.high * r.high;
    real sin = r.high + mad(r.high * square, sin_polynomial(square), r.low);
    real cos = 1 + mad(square, cos_polynomial(square), -r.high * r.low);
    return flip_sign(quarter_turns & 1 ? cos : sin, (word)quarter_turns << (WORD_BITS - 2));
}

// Beyond REDUCTION_LIMIT. Hashes made of sines come here all the time, so a float first tries a reduction in double.
INLINE Circle far_circle(real x) {
#if SINGLE && CRULLER_HAS_FMA && !CRULLER_VULKAN
    double rounded = fma((double)x, M_2_PI, 0x1.8p52), n = rounded - 0x1.8p52;
    double r = fma(n, -HALF_PI_REST, fma(n, -M_PI_2, (double)x));
    if (!RARE(fabs(x) > 0x1p40f)) return circle_of_quarter_turns(r, from_bits(as_ulong(rounded)));
#endif
    return (Circle){huge_sin(x, 0), huge_sin(x, 1)};
}

INLINE Circle circle(real x) {
    Circle point = moderate_circle(x);
    if (RARE(fabs(x) > REDUCTION_LIMIT)) return far_circle(x);
    return point;
}

#if CRULLER_GPU || !SINGLE
real BUILTIN(sin)(real x) {
    real result = moderate_sin(x);
    if (RARE(fabs(x) > REDUCTION_LIMIT)) return far_circle(x).sin;
    return result;
}

real BUILTIN(cos)(real x) {
    real result = moderate_cos(x);
    if (RARE(fabs(x) > REDUCTION_LIMIT)) return far_circle(x).cos;
    return result;
}
#else
// Alone, each takes a few more operations this way, in a shorter chain. Of one argument, they share nearly all.
real BUILTIN(sin)(real x) { return circle(x).sin; }
real BUILTIN(cos)(real x) { return circle(x).cos; }
#endif

real BUILTIN(sincos)(real x, private real *cosine) {
    Circle point = circle(x);
    *cosine = point.cos;
    return point.sin;
}

real BUILTIN(tan)(real x) {
    Circle point = circle(x);
    return point.sin / point.cos;
}

real BUILTIN(sinpi)(real x) { return circle_of_pis(x).sin; }

real BUILTIN(cospi)(real x) { return circle_of_pis(x).cos; }

real BUILTIN(tanpi)(real x) {
    Circle point = circle_of_pis(x);
    return point.sin / point.cos;
}

#if SINGLE
float BUILTIN(half_sin)(float x) { return BUILTIN(sin)(x); }
float BUILTIN(half_cos)(float x) { return BUILTIN(cos)(x); }
float BUILTIN(half_tan)(float x) { return BUILTIN(tan)(x); }
#endif
