// Lengths and directions. Only a vector whose squared length is out of range takes the branch that scales it.
#include "root.h"

typedef real real2 __attribute__((ext_vector_type(2)));
typedef real real3 __attribute__((ext_vector_type(3)));
typedef real real4 __attribute__((ext_vector_type(4)));

// Above this, a square that underflowed does not show in the sum.
#define SMALLEST_SUM (SMALLEST_NORMAL / EPSILON)
// A vector whose sum is out of range comes into range when scaled by this, or by its inverse.
#define RESCALE PICK(0x1p100f, 0x1p600)

// All widths are held in four components, of which those past `width` fold away.
INLINE real sum_of_squares(real4 v, int width) {
    real sum = v.x * v.x;
    if (width > 1) sum = mad(v.y, v.y, sum);
    if (width > 2) sum = mad(v.z, v.z, sum);
    if (width > 3) sum = mad(v.w, v.w, sum);
    return sum;
}

INLINE real rescaling(real sum) { return sum < 1 ? RESCALE : 1 / RESCALE; }

INLINE real length_of(real4 v, int width) {
    real sum = sum_of_squares(v, width);
    if (RARE(is_outside(sum, SMALLEST_SUM, INF)))
        return sqrt(sum_of_squares(v * rescaling(sum), width)) * (sum < 1 ? 1 / RESCALE : RESCALE);
    return sqrt(sum);
}

INLINE real infinite_part(real x) { return copysign(REAL(fabs(x) == INF), x); }

INLINE real4 normalize_of(real4 v, int width) {
    real sum = sum_of_squares(v, width);
    if (RARE(is_outside(sum, SMALLEST_SUM, INF))) {
        real4 infinite = {infinite_part(v.x), infinite_part(v.y), infinite_part(v.z), infinite_part(v.w)};
        real4 scaled = v * rescaling(sum);
        scaled = sum_of_squares(scaled, width) == INF ? infinite : scaled;
        real scaled_sum = sum_of_squares(scaled, width), inverse = normal_rsqrt(scaled_sum == 0 ? 1 : scaled_sum);
        // Scaling down comes last, or a small component would lose its digits on the way.
        return ((sum == INF) & (sum_of_squares(infinite, width) == 0)) ? v * inverse * (1 / RESCALE) : scaled * inverse;
    }
    return v * normal_rsqrt(sum);
}

real BUILTIN(hypot)(real x, real y) {
    real result = length_of((real4){x, y, 0, 0}, 2);
    return ((fabs(x) == INF) | (fabs(y) == INF)) ? INF : result;
}

real BUILTIN(length)(real x) { return fabs(x); }
real BUILTIN(distance)(real a, real b) { return fabs(a - b); }
real BUILTIN(normalize)(real x) { return fabs(x) > 0 ? copysign(REAL(1), x) : x; }

#if SINGLE
#define GEOMETRIC(name, width) __cruller_##name##_v##width##f32
#else
#define GEOMETRIC(name, width) __cruller_##name##_v##width##f64
#endif

#define WIDEN_2(v) (real4){(v).x, (v).y, 0, 0}
#define WIDEN_3(v) (real4){(v).x, (v).y, (v).z, 0}
#define WIDEN_4(v) (v)

#define ACCURATE_FORMS(n, components)                                                           \
    real GEOMETRIC(length, n)(real##n v) { return length_of(WIDEN_##n(v), n); }                 \
    real GEOMETRIC(distance, n)(real##n a, real##n b) { return GEOMETRIC(length, n)(a - b); }   \
    real##n GEOMETRIC(normalize, n)(real##n v) { return normalize_of(WIDEN_##n(v), n).components; }

ACCURATE_FORMS(2, xy)
ACCURATE_FORMS(3, xyz)
ACCURATE_FORMS(4, xyzw)

#if SINGLE
// A vector too short to square is returned as it is.
INLINE float fast_inverse_length(float sum) { return sum < SMALLEST_NORMAL ? 1 : rough_rsqrt(sum); }

float BUILTIN(fast_length)(float x) { return fabs(x); }
float BUILTIN(fast_distance)(float a, float b) { return fabs(a - b); }
float BUILTIN(fast_normalize)(float x) { return BUILTIN(normalize)(x); }

#define FAST_FORMS(n)                                                                                      \
    float GEOMETRIC(fast_length, n)(real##n v) { return quick_sqrt(sum_of_squares(WIDEN_##n(v), n)); }     \
    float GEOMETRIC(fast_distance, n)(real##n a, real##n b) { return GEOMETRIC(fast_length, n)(a - b); }   \
    real##n GEOMETRIC(fast_normalize, n)(real##n v) { return v * fast_inverse_length(sum_of_squares(WIDEN_##n(v), n)); }

FAST_FORMS(2)
FAST_FORMS(3)
FAST_FORMS(4)
#endif
