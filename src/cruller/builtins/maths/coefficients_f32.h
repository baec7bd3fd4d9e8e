// Written by tools/derive_coefficients.py: change that, not this.

// NAME_REST is what rounding took from NAME.
#define PI (0x1.921fb6p+1f)
#define PI_REST (-0x1.777a5cp-24f)
#define INVERSE_PI (0x1.45f306p-2f)
#define LN2 (0x1.62e43p-1f)
#define LN10 (0x1.26bb1cp+1f)
#define LN10_REST (-0x1.12aabap-25f)
#define LOG2_E (0x1.715476p+0f)
#define LOG2_E_REST (0x1.4ae0cp-26f)
#define LOG10_E (0x1.bcb7b2p-2f)
#define LOG2_10 (0x1.a934fp+1f)
#define LOG10_2 (0x1.344136p-2f)
#define TWO_THIRDS (0x1.555556p-1f)
#define TWO_THIRDS_REST (-0x1.555556p-26f)
#define SQRT_HALF (0x1.6a09e6p-1f)
#define CBRT2 (0x1.428a3p+0f)

// The product of a HEAD and any exponent is exact.
#define LN2_HEAD (0x1.62e4p-1f)
#define LN2_TAIL (0x1.7f7d1cp-20f)
#define LOG10_2_HEAD (0x1.344p-2f)
#define LOG10_2_TAIL (0x1.3509f8p-18f)

// Pi in parts, for fused multiply-adds, and in short doubles whose products are exact without them.
#define PI_PART0 (0x1.921fb4p+1f)
#define PI_PART1 (0x1.4442dp-23f)
#define PI_PART2 (0x1.846988p-47f)
#define PI_SHORT0 (0x1.921fb544p+1)
#define PI_SHORT1 (0x1.0b4611a626331p-33)

// The binary digits of 2 / pi, after two words of zeros.
#define TWO_OVER_PI_WORDS \
    0x00000000, 0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, \
    0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab

// exp(x) = 1 + x P(x), to 2^-23.9
INLINE real exp_polynomial(real x) {
    real p = 0x1.0eb35cp-7f;
    p = mad(p, x, 0x1.573cb8p-5f);
    p = mad(p, x, 0x1.555d52p-3f);
    p = mad(p, x, 0x1.fffdbep-2f);
    p = mad(p, x, 0x1.ffffeep-1f);
    return p;
}

// exp2(x) = 1 + x P(x), to 2^-23.9
INLINE real exp2_polynomial(real x) {
    real p = 0x1.5aab84p-10f;
    p = mad(p, x, 0x1.3cecd8p-7f);
    p = mad(p, x, 0x1.c6babcp-5f);
    p = mad(p, x, 0x1.ebf9b4p-3f);
    p = mad(p, x, 0x1.62e424p-1f);
    return p;
}

// expm1(x) = x + x^2 P(x), to 2^-26.1
INLINE real expm1_polynomial(real x) {
    real p = 0x1.6b7352p-10f;
    p = mad(p, x, 0x1.122796p-7f);
    p = mad(p, x, 0x1.555716p-5f);
    p = mad(p, x, 0x1.5554bp-3f);
    p = mad(p, x, 0x1.fffffep-2f);
    return p;
}

// sinh(x) = x + x^3 P(x^2), to 2^-34.1
INLINE real sinh_polynomial(real x) {
    real p = 0x1.a293cap-13f;
    p = mad(p, x, 0x1.110fep-7f);
    p = mad(p, x, 0x1.555556p-3f);
    return p;
}

// cosh(x) = 1 + x^2 P(x^2), to 2^-33.2
INLINE real cosh_polynomial(real x) {
    real p = 0x1.6d515p-10f;
    p = mad(p, x, 0x1.5554e4p-5f);
    p = mad(p, x, 0x1p-1f);
    return p;
}

// log1p(x) = x + x^2 P(x), to 2^-25.4
INLINE real log1p_polynomial(real x) {
    real p = 0x1.6a7864p-4f;
    p = mad(p, x, -0x1.256798p-3f);
    p = mad(p, x, 0x1.30c5aap-3f);
    p = mad(p, x, -0x1.533f28p-3f);
    p = mad(p, x, 0x1.98e354p-3f);
    p = mad(p, x, -0x1.0005a8p-2f);
    p = mad(p, x, 0x1.5556c4p-2f);
    p = mad(p, x, -0x1.fffff6p-2f);
    return p;
}

// log2(1 + x) = x P(x), to 2^-24.3
INLINE real log2_polynomial(real x) {
    real p = -0x1.2a2dd6p-3f;
    p = mad(p, x, 0x1.e4ff68p-3f);
    p = mad(p, x, -0x1.001838p-2f);
    p = mad(p, x, 0x1.259a1ep-2f);
    p = mad(p, x, -0x1.70ba68p-2f);
    p = mad(p, x, 0x1.ec7b34p-2f);
    p = mad(p, x, -0x1.7155bap-1f);
    p = mad(p, x, 0x1.715472p+0f);
    return p;
}

// 2 atanh(x) = 2 x + x^3 P(x^2), to 2^-30.2
INLINE real atanh_polynomial(real x) {
    real p = 0x1.31e08p-2f;
    p = mad(p, x, 0x1.995ed6p-2f);
    p = mad(p, x, 0x1.55557ap-1f);
    return p;
}

// 1 / cbrt(1 + x) = P(x), to 2^-14.7
INLINE real inverse_cbrt_polynomial(real x) {
    real p = 0x1.06e214p-3f;
    p = mad(p, x, -0x1.82e198p-3f);
    p = mad(p, x, 0x1.cb7f1ap-3f);
    p = mad(p, x, -0x1.54e43p-2f);
    p = mad(p, x, 0x1.fffceep-1f);
    return p;
}

// sin(x) = x + x^3 P(x^2) up to pi/2, to 2^-27.0
INLINE real wide_sin_polynomial(real x) {
    real p = 0x1.5d22dp-19f;
    p = mad(p, x, -0x1.9f64acp-13f);
    p = mad(p, x, 0x1.110e92p-7f);
    p = mad(p, x, -0x1.55554ap-3f);
    return p;
}

// sin(x) = x + x^3 P(x^2) up to pi/4, to 2^-27.7
INLINE real sin_polynomial(real x) {
    real p = -0x1.990d76p-13f;
    p = mad(p, x, 0x1.1106aap-7f);
    p = mad(p, x, -0x1.555544p-3f);
    return p;
}

// cos(x) = 1 + x^2 P(x^2) up to pi/4, to 2^-32.9
INLINE real cos_polynomial(real x) {
    real p = 0x1.99d732p-16f;
    p = mad(p, x, -0x1.6c0c06p-10f);
    p = mad(p, x, 0x1.55554ap-5f);
    p = mad(p, x, -0x1p-1f);
    return p;
}

// asin(x) = x + x^3 P(x^2) up to 1/2, to 2^-27.6
INLINE real asin_polynomial(real x) {
    real p = 0x1.59c9dcp-5f;
    p = mad(p, x, 0x1.8bb84p-6f);
    p = mad(p, x, 0x1.7489e6p-5f);
    p = mad(p, x, 0x1.33016cp-4f);
    p = mad(p, x, 0x1.5555cap-3f);
    return p;
}

// atan(x) = x + x^3 P(x^2) up to 1, to 2^-25.8
INLINE real atan_polynomial(real x) {
    real p = 0x1.7ec274p-9f;
    p = mad(p, x, -0x1.0c243p-6f);
    p = mad(p, x, 0x1.61f768p-5f);
    p = mad(p, x, -0x1.3553f6p-4f);
    p = mad(p, x, 0x1.b4dfdcp-4f);
    p = mad(p, x, -0x1.230abp-3f);
    p = mad(p, x, 0x1.9978eep-3f);
    p = mad(p, x, -0x1.5554dcp-2f);
    return p;
}

// erf(x) = -expm1(-x P(x)), to 2^-24.2
INLINE real erf_polynomial(real x) {
    real p = 0x1.529496p-15f;
    p = mad(p, x, -0x1.8cc646p-12f);
    p = mad(p, x, 0x1.46255p-10f);
    p = mad(p, x, 0x1.c63e54p-13f);
    p = mad(p, x, -0x1.3cb2d6p-6f);
    p = mad(p, x, 0x1.a523c8p-4f);
    p = mad(p, x, 0x1.45f28ap-1f);
    p = mad(p, x, 0x1.20dd76p+0f);
    return p;
}

// erfc(x) = exp(-x^2) P((x - 2) / (x + 2)) / (x + 2), to 2^-25.2
INLINE real erfc_polynomial(real x) {
    real square = x * x;
    real p = -0x1.1046e8p-11f;
    p = mad(p, square, 0x1.8d9f66p-9f);
    p = mad(p, square, -0x1.60410cp-6f);
    p = mad(p, square, 0x1.1e2db2p-2f);
    real odd = -0x1.4e0652p-15f;
    odd = mad(odd, square, -0x1.7f4654p-11f);
    odd = mad(odd, square, 0x1.a5cce6p-8f);
    odd = mad(odd, square, -0x1.2a7be4p-5f);
    p = mad(odd, x, p);
    p = mad(p, x, -0x1.5fd38ep-1f);
    p = mad(p, x, 0x1.058672p+0f);
    return p;
}

// 1 / gamma(1 + x) = 1 + x P(x), to 2^-26.7
INLINE real inverse_gamma_polynomial(real x) {
    real p = -0x1.183a56p-10f;
    p = mad(p, x, 0x1.d1d40cp-8f);
    p = mad(p, x, -0x1.3c1438p-7f);
    p = mad(p, x, -0x1.598a68p-5f);
    p = mad(p, x, 0x1.55135cp-3f);
    p = mad(p, x, -0x1.5817bep-5f);
    p = mad(p, x, -0x1.4fcf42p-1f);
    p = mad(p, x, 0x1.2788dp-1f);
    return p;
}

// gamma(x) = x^(x - 1/2) exp(-x) P(1 / x) from 12, to 2^-33.0
INLINE real stirling_polynomial(real x) {
    real p = -0x1.bc6188p-8f;
    p = mad(p, x, 0x1.1d4946p-7f);
    p = mad(p, x, 0x1.abcc3cp-3f);
    p = mad(p, x, 0x1.40d932p+1f);
    return p;
}
