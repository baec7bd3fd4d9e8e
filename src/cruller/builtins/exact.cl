// Correctly rounded operations for Vulkan, which promises only estimates. They settle the last digits in integers, so
// they need neither a fused multiply-add nor subnormal arithmetic, and those for floats and halves need no double.
#pragma OPENCL FP_CONTRACT OFF

#define INLINE static inline __attribute__((always_inline))

float __cruller_reciprocal_estimate(float) __attribute__((const));
float __cruller_rsqrt_estimate(float) __attribute__((const));

INLINE float float_reciprocal(float x) { return __cruller_reciprocal_estimate(x); }
INLINE float float_rsqrt(float x) { return __cruller_rsqrt_estimate(x); }

INLINE double double_reciprocal(double x) {
    double y = float_reciprocal((float)x);
    y += y * (1 - x * y);
    return y + y * (1 - x * y);
}

INLINE double double_rsqrt(double x) {
    double y = float_rsqrt((float)x);
    y += y * (0.5 - 0.5 * x * y * y);
    return y + y * (0.5 - 0.5 * x * y * y);
}

// `word` has a real's bits, of which FRACTION follow the leading one.
#define EXACT_OPERATIONS(real, suffix, word, signed_word, leading_zeros, FRACTION, BIAS)                               \
    static constant word real##_sign = (word)1 << (8 * sizeof(word) - 1), real##_infinite = (word)(2 * BIAS + 1) << FRACTION; \
                                                                                                                       \
    /* Neither zero, infinite nor NaN. */                                                                              \
    INLINE bool real##_is_ordinary(word bits) { return (bits & ~real##_sign) - 1 < real##_infinite - 1; }              \
                                                                                                                       \
    /* With the leading one in its usual place. The exponent is biased, and may be below 1. */                         \
    INLINE word real##_digits(word bits, int *exponent) {                                                              \
        word size = bits & ~real##_sign;                                                                               \
        int field = size >> FRACTION, shift = leading_zeros(size | 1) - (8 * sizeof(word) - 1 - FRACTION);             \
        *exponent = field ? field : 1 - shift;                                                                         \
        return field ? (size & (((word)1 << FRACTION) - 1)) | (word)1 << FRACTION : size << shift;                     \
    }                                                                                                                  \
                                                                                                                       \
    /* The digits have two more than a real's. The last tells whether any that follows is set. */                      \
    INLINE word real##_round(word digits, int exponent) {                                                              \
        int shift = exponent >= 1 ? 0 : 1 - exponent < FRACTION + 3 ? 1 - exponent : FRACTION + 3;                     \
        digits = digits >> shift | (digits >> shift << shift != digits);                                               \
        word bits = ((word)(exponent < 1 ? 0 : exponent - 1) << FRACTION) + ((digits + 1 + (digits >> 2 & 1)) >> 2);   \
        return exponent > 2 * BIAS ? real##_infinite : bits;                                                           \
    }                                                                                                                  \
                                                                                                                       \
    real __cruller_exact_fdiv_##suffix(real x, real y) {                                                               \
        word a = as_##word(x), b = as_##word(y), sign = (a ^ b) & real##_sign;                                         \
        int above, below;                                                                                              \
        word dividend = real##_digits(a, &above), divisor = real##_digits(b, &below);                                  \
        bool is_less = dividend < divisor;                                                                             \
        dividend <<= is_less;                                                                                          \
        real inverse = real##_reciprocal((real)divisor);                                                               \
        word quotient = (real)dividend * inverse * (real)((word)4 << FRACTION);                                        \
        signed_word rest = (dividend << (FRACTION + 2)) - quotient * divisor;                                          \
        signed_word step = (int)__builtin_elementwise_roundeven((real)rest * inverse);                                 \
        rest -= step * divisor;                                                                                        \
        quotient = (quotient + step - (rest < 0)) | (rest != 0);                                                       \
        word bits = real##_round(quotient, above - below - is_less + BIAS);                                            \
        if (real##_is_ordinary(a) & real##_is_ordinary(b)) return as_##real(bits | sign);                              \
        a &= ~real##_sign, b &= ~real##_sign;                                                                          \
        bool is_nan = (a > real##_infinite) | (b > real##_infinite) | (a == b);                                        \
        return is_nan ? (real)NAN : as_##real((a > b ? real##_infinite : 0) | sign);                                   \
    }                                                                                                                  \
                                                                                                                       \
    real __cruller_exact_sqrt_##suffix(real x) {                                                                       \
        word bits = as_##word(x);                                                                                      \
        int exponent;                                                                                                  \
        word digits = real##_digits(bits, &exponent);                                                                  \
        digits <<= (exponent - BIAS) & 1;                                                                              \
        real scaled = (real)digits * (1 / (real)((word)1 << FRACTION)), inverse = real##_rsqrt(scaled);                \
        word root = scaled * inverse * (real)((word)2 << FRACTION);                                                    \
        signed_word rest = (digits << (FRACTION + 2)) - root * root;                                                   \
        root += (int)__builtin_elementwise_roundeven((real)rest * inverse * (1 / (real)((word)4 << FRACTION)));        \
        rest = (digits << (FRACTION + 2)) - root * root;                                                               \
        root = (root - (rest < 0)) << 1 | (rest != 0);                                                                 \
        if (bits - 1 < real##_infinite - 1) return as_##real(real##_round(root, ((exponent - BIAS) >> 1) + BIAS));     \
        return bits > real##_sign ? (real)NAN : x;                                                                     \
    }

EXACT_OPERATIONS(float, f32, uint, int, __builtin_clz, 23, 127)
EXACT_OPERATIONS(double, f64, ulong, long, __builtin_clzl, 52, 1023)

INLINE ulong shifted_down(ulong x, int count) { return count > 63 ? x != 0 : x >> count | (x >> count << count != x); }

float __cruller_exact_fma_f32(float a, float b, float c) {
    if (!float_is_ordinary(as_uint(a)) || !float_is_ordinary(as_uint(b))) return a * b + c;
    if ((as_uint(c) & ~float_sign) >= float_infinite) return c;
    int of_a, of_b, of_c;
    // Both have a one that is worth 2^(exponent - 127) at bit 60.
    ulong product = (ulong)float_digits(as_uint(a), &of_a) * float_digits(as_uint(b), &of_b) << 14;
    ulong addend = (ulong)float_digits(as_uint(c), &of_c) << 37;
    int of_product = of_a + of_b - 127, exponent = !addend || of_product > of_c ? of_product : of_c;
    product = shifted_down(product, exponent - of_product), addend = addend ? shifted_down(addend, exponent - of_c) : 0;
    uint sign = (as_uint(a) ^ as_uint(b)) & float_sign, other_sign = as_uint(c) & float_sign;
    ulong sum = sign == other_sign ? product + addend : product > addend ? product - addend : addend - product;
    if (!sum) return 0;
    int zeros = __builtin_clzl(sum);
    uint bits = float_round(shifted_down(sum << zeros, 38), exponent + 3 - zeros);
    return as_float(bits | (product > addend ? sign : other_sign));
}

// To 2 ulp. The scale keeps the square of the estimate far from both ends of the range.
float __cruller_near_sqrt_f32(float x) {
    bool is_small = x < 0x1p-64f, is_large = x > 0x1p64f;
    float scaled = x * (is_small ? 0x1p64f : is_large ? 0x1p-64f : 1), inverse = float_rsqrt(scaled);
    float root = scaled * inverse;
    root += (scaled - root * root) * (0.5f * inverse);
    return scaled > 0 && x < INFINITY ? root * (is_small ? 0x1p-32f : is_large ? 0x1p32f : 1) : scaled < 0 ? NAN : scaled;
}

float __cruller_float_of_half(ushort bits) {
    uint size = bits & 0x7fff, normal = (size << 13) + (size >= 0x7c00 ? 224u << 23 : 112u << 23);
    return as_float((size < 0x400 ? as_uint(size * 0x1p-24f) : normal) | (uint)(bits & 0x8000) << 16);
}

// Adding a half leaves the sum with a subnormal half's digits, rounded, in its low bits.
ushort __cruller_half_of_float(float x) {
    uint size = as_uint(x) & ~float_sign, normal = (size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    uint small = as_uint(as_float(size) + 0.5f) - as_uint(0.5f), large = size > float_infinite ? 0x7e00 : 0x7c00;
    return (size < 113u << 23 ? small : size < 143u << 23 ? normal : large) | (as_uint(x) >> 16 & 0x8000);
}

// What is cut off sets the last bit, so that the float rounds to a half as the double would.
ushort __cruller_half_of_double(double x) {
    ulong bits = as_ulong(x);
    return __cruller_half_of_float((float)as_double(bits >> 29 << 29 | (ulong)(bits << 35 != 0) << 29));
}

ulong __cruller_double_of_float(float x) {
    uint bits = as_uint(x), size = bits & ~float_sign;
    int exponent;
    ulong digits = float_digits(bits, &exponent), field = size >= float_infinite ? 2046 : exponent - 127 + 1022;
    return (size ? (field << 52) + (digits << 29) : 0) | (ulong)(bits & float_sign) << 32;
}
