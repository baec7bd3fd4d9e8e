// The functions of half that would be wrong if they were computed in float and then rounded.
#include "real.h"

#if SINGLE
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define half_to_bits(x) __builtin_astype((half)(x), ushort)
#define half_from_bits(bits) __builtin_astype((ushort)(bits), half)

// The product is exact in float. An inexact sum is moved to its odd neighbour, so that it cannot pass for a tie.
half HALF(fma)(half a, half b, half c) {
    float product = (float)a * (float)b, addend = c, sum = product + addend, taken = sum - product;
    float lost = (product - (sum - taken)) + (addend - taken);
    word odd = (to_bits(sum) - (is_negative(lost) != is_negative(sum))) | 1;
    return fabs(lost) > 0 ? from_bits(odd) : sum;
}

half HALF(fract)(half x, private half *whole) {
    float wide = x;
    *whole = floor(wide);
    return ((wide == 0) | (fabs(wide) == INF)) ? copysign(0.0f, wide) : at_most(wide - floor(wide), 0x1.ffcp-1f);
}

half HALF(nan)(ushort code) { return half_from_bits(0x7e00 | (code & 0x3ff)); }

half HALF(nextafter)(half x, half y) {
    float from = x, to = y;
    int next = from == 0 ? (half_to_bits(y) & 0x8000) | 1 : half_to_bits(x) + ((from < to) == (from > 0) ? 1 : -1);
    return half_from_bits(from == to ? half_to_bits(y) : __builtin_isunordered(from, to) ? 0x7e00 : next);
}
#endif
