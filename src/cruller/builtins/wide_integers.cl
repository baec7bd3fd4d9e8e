// What LLVM's code calls for `long long`, which has 128 bits in OpenCL C.
typedef unsigned long long U128;
typedef long long S128;

#define INLINE static inline __attribute__((always_inline))

INLINE ulong high(U128 x) { return x >> 64; }

INLINE U128 negated_if(bool condition, U128 x) { return condition ? -x : x; }

INLINE U128 size_of(S128 x) { return negated_if(x < 0, x); }

// One step of long division in digits of 32 bits. The divisor's top bit is set, so the guess is at most 2 too large.
INLINE ulong next_digit(ulong *rest, uint digit, ulong divisor) {
    U128 dividend = (U128)*rest << 32 | digit;
    ulong guess = *rest / (divisor >> 32);
    guess = guess < UINT_MAX ? guess : UINT_MAX;
    guess -= (U128)guess * divisor > dividend;
    guess -= (U128)guess * divisor > dividend;
    *rest = dividend - guess * divisor;
    return guess;
}

// For a quotient that fits in 64 bits.
INLINE ulong short_quotient(U128 x, ulong y) {
    int shift = __builtin_clzl(y);
    x <<= shift, y <<= shift;
    ulong rest = high(x), upper = next_digit(&rest, x >> 32, y);
    return upper << 32 | next_digit(&rest, x, y);
}

static U128 quotient(U128 x, U128 y) {
    if (x < y || !y) return 0;
    if (!high(x)) return (ulong)x / (ulong)y;
    if (!high(y)) {
        ulong upper = high(x) / (ulong)y, rest = high(x) % (ulong)y;
        return (U128)upper << 64 | short_quotient((U128)rest << 64 | (ulong)x, y);
    }
    // The divisor's first 64 digits give the quotient, or one more.
    int shift = __builtin_clzl(high(y));
    ulong guess = (short_quotient(x >> 1, high(y << shift)) >> (63 - shift)) - 1;
    return guess + (x - guess * y >= y);
}

U128 __udivti3(U128 x, U128 y) { return quotient(x, y); }
U128 __umodti3(U128 x, U128 y) { return x - quotient(x, y) * y; }
S128 __divti3(S128 x, S128 y) { return negated_if((x < 0) != (y < 0), quotient(size_of(x), size_of(y))); }
S128 __modti3(S128 x, S128 y) { return negated_if(x < 0, __umodti3(size_of(x), size_of(y))); }

// Some value, for a number that is out of range. Those of floats and halves need no double, which a device may lack.
#define WHOLE_PART(real, word, FRACTION, BIAS)                                                      \
    INLINE U128 whole_##real(real size) {                                                           \
        if (size < 0x1p63f) return (long)size;                                                      \
        ulong digits = (ulong)as_##word(size) << (63 - FRACTION) | 1ul << 63;                       \
        return (U128)digits << ((as_##word(size) >> FRACTION) - (BIAS + 63) & 127);                 \
    }

#define TO_INTEGERS(real, letter, wide)                                                             \
    U128 __fixuns##letter##fti(real x) { return whole_##wide(__builtin_elementwise_abs((wide)x)); } \
    S128 __fix##letter##fti(real x) { return negated_if(x < 0, __fixuns##letter##fti(x)); }

// The first 64 digits round as all of them would, if the last one tells whether any that follows is set.
#define FROM_INTEGERS(real, letter)                                                                 \
    real __floatunti##letter##f(U128 x) {                                                           \
        int shift = high(x) ? 64 - __builtin_clzl(high(x)) : 0;                                     \
        ulong digits = x >> shift | (x >> shift << shift != x);                                     \
        return (real)digits * as_float((127 + shift) << 23);                                        \
    }                                                                                               \
    real __floatti##letter##f(S128 x) { return __floatunti##letter##f(size_of(x)) * (x < 0 ? -1 : 1); }

WHOLE_PART(float, uint, 23, 127)
WHOLE_PART(double, ulong, 52, 1023)
TO_INTEGERS(half, h, float)
TO_INTEGERS(float, s, float)
TO_INTEGERS(double, d, double)
FROM_INTEGERS(float, s)
FROM_INTEGERS(double, d)

// Below the largest half, every integer is exact as a float.
half __floatuntihf(U128 x) { return __floatuntisf(x); }
half __floattihf(S128 x) { return __floattisf(x); }
