// What LLVM's code calls where a CPU lacks an instruction. None of it may need such a call in turn.
// The prefix libc_ avoids the names of OpenCL C's builtins, and is removed after compilation.
#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define INLINE static inline __attribute__((always_inline))
#define magnitude __builtin_elementwise_abs
#define with_sign __builtin_elementwise_copysign
#define INF __builtin_inf()

// From `whole` on, every number is an integer.
#define SMALL_FUNCTIONS(real, suffix, whole)                                                    \
    INLINE real nearest##suffix(real x) {                                                       \
        return magnitude(x) < whole ? with_sign(magnitude(x) + whole - whole, x) : x;           \
    }                                                                                           \
    INLINE real below##suffix(real x) { return nearest##suffix(x) - (nearest##suffix(x) > x); } \
    real libc_roundeven##suffix(real x) { return nearest##suffix(x); }                          \
    real libc_rint##suffix(real x) { return nearest##suffix(x); }                               \
    real libc_nearbyint##suffix(real x) { return nearest##suffix(x); }                          \
    real libc_floor##suffix(real x) { return below##suffix(x); }                                \
    real libc_ceil##suffix(real x) { return -below##suffix(-x); }                               \
    real libc_trunc##suffix(real x) { return with_sign(below##suffix(magnitude(x)), x); }       \
    real libc_fmin##suffix(real x, real y) { return y < x || x != x ? y : x; }                  \
    real libc_fmax##suffix(real x, real y) { return y > x || x != x ? y : x; }

SMALL_FUNCTIONS(float, f, 0x1p23f)
SMALL_FUNCTIONS(double, , 0x1p52)

float __extendhfsf2(half x) {
    uint bits = as_ushort(x), shifted = (bits & 0x7fff) << 13;
    uint size = shifted >= 0x7c00 << 13 ? shifted | 0x7f800000 : as_uint(as_float(shifted) * 0x1p112f);
    return as_float(size | (bits & 0x8000) << 16);
}

// Adding a power of two leaves the sum with a half's digits, rounded, in its low bits.
INLINE half to_half(double x) {
    double size = magnitude(x);
    ulong exponent = as_ulong(size < 0x1p-14 ? 0x1p-14 : size) >> 52;
    ulong digits = as_ulong(size + as_double((exponent + 42) << 52)) & 0xfff;
    ushort bits = size < 0x1p16 ? digits + ((exponent - 1009) << 10) : x == x ? 0x7c00 : 0x7e00;
    return as_half((ushort)(bits | (as_ulong(x) >> 48 & 0x8000)));
}

half __truncdfhf2(double x) { return to_half(x); }
half __truncsfhf2(float x) { return to_half(x); }

// The product is exact in double. An inexact sum is moved to its odd neighbour, so that it cannot pass for a tie.
float libc_fmaf(float a, float b, float c) {
    double product = (double)a * b, sum = product + c, taken = sum - product;
    double lost = (product - (sum - taken)) + (c - taken);
    ulong odd = (as_ulong(sum) - ((lost < 0) != (sum < 0))) | 1;
    return magnitude(lost) > 0 ? as_double(odd) : sum;
}

typedef unsigned _BitInt(128) Wide;

// digits * 2^exponent
typedef struct {
    Wide digits;
    int exponent;
} Exact;

INLINE int leading_zeros(Wide x) { return x >> 64 ? __builtin_clzl(x >> 64) : 64 + __builtin_clzl(x); }

// With its first digit at a given bit. The number must be finite, and not zero.
INLINE Exact exact(double x, int bit) {
    ulong field = as_ulong(magnitude(x)) >> 52, digits = (as_ulong(x) & ((1ul << 52) - 1)) | (ulong)(field > 0) << 52;
    int shift = __builtin_clzl(digits) + bit - 63;
    return (Exact){(Wide)digits << shift, (int)(field ? field : 1) - 1075 - shift};
}

// The last bit tells whether any was lost.
INLINE Wide sticky_shift(Wide x, int count) { return count > 127 ? x != 0 : x >> count | (x >> count << count != x); }

INLINE double rounded(Exact x) {
    int zeros = leading_zeros(x.digits), field = x.exponent + 127 - zeros + 1023;
    if (field > 2046) return INF;
    ulong digits = sticky_shift(x.digits << zeros, 73 + (field < 1 ? 1 - field : 0));
    return as_double(((ulong)(field < 1 ? 0 : field - 1) << 52) + ((digits + 1 + (digits >> 2 & 1)) >> 2));
}

INLINE bool is_ordinary(double x) { return x != 0 && magnitude(x) < INF; }

double libc_fma(double a, double b, double c) {
    if (!is_ordinary(a) || !is_ordinary(b)) return a * b + c;
    if (!is_ordinary(c)) return c == 0 ? a * b : c;
    Exact x = exact(a, 62), y = exact(b, 62), addend = exact(c, 125);
    Exact product = {(Wide)(ulong)x.digits * (ulong)y.digits, x.exponent + y.exponent};
    int exponent = product.exponent > addend.exponent ? product.exponent : addend.exponent;
    Wide first = sticky_shift(product.digits, exponent - product.exponent);
    Wide second = sticky_shift(addend.digits, exponent - addend.exponent);
    bool subtracts = (as_long(a) ^ as_long(b) ^ as_long(c)) < 0;
    if (subtracts && first == second) return 0;
    Wide sum = !subtracts ? first + second : first > second ? first - second : second - first;
    return with_sign(rounded((Exact){sum, exponent}), subtracts && first > second ? -c : c);
}
