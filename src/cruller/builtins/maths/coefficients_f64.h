// Written by tools/derive_coefficients.py: change that, not this.

// NAME_REST is what rounding took from NAME.
#define PI (0x1.921fb54442d18p+1)
#define PI_REST (0x1.1a62633145c07p-53)
#define INVERSE_PI (0x1.45f306dc9c883p-2)
#define LN2 (0x1.62e42fefa39efp-1)
#define LN10 (0x1.26bb1bbb55516p+1)
#define LN10_REST (-0x1.f48ad494ea3e9p-53)
#define LOG2_E (0x1.71547652b82fep+0)
#define LOG2_E_REST (0x1.777d0ffda0d24p-56)
#define LOG10_E (0x1.bcb7b1526e50ep-2)
#define LOG2_10 (0x1.a934f0979a371p+1)
#define LOG10_2 (0x1.34413509f79ffp-2)
#define TWO_THIRDS (0x1.5555555555555p-1)
#define TWO_THIRDS_REST (0x1.5555555555555p-55)
#define SQRT_HALF (0x1.6a09e667f3bcdp-1)
#define CBRT2 (0x1.428a2f98d728bp+0)

// The product of a HEAD and any exponent is exact.
#define LN2_HEAD (0x1.62e42fefa3p-1)
#define LN2_TAIL (0x1.3de6af278ece6p-42)
#define LOG10_2_HEAD (0x1.34413509f7p-2)
#define LOG10_2_TAIL (0x1.3fde623e2566bp-43)

// Pi in parts, for fused multiply-adds, and in short doubles whose products are exact without them.
#define PI_PART0 (0x1.921fb54442d18p+1)
#define PI_PART1 (0x1.1a62633145c06p-53)
#define PI_PART2 (0x1.c1cd129024e08p-106)
#define PI_SHORT0 (0x1.921fb544p+1)
#define PI_SHORT1 (0x1.0b4611a6p-33)
#define PI_SHORT2 (0x1.3198a2ep-68)
#define PI_SHORT3 (0x1.b839a252049c1p-103)

// The binary digits of 2 / pi, after two words of zeros.
#define TWO_OVER_PI_WORDS \
    0x0000000000000000, 0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, \
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, \
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, \
    0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, \
    0x56033046fc7b6bab

// exp(x) = 1 + x P(x), to 2^-52.4
INLINE real exp_polynomial(real x) {
    real square = x * x;
    real p = 0x1.72f4418ea5112p-19;
    p = mad(p, square, 0x1.a01980961b758p-13);
    p = mad(p, square, 0x1.1111112ab290fp-7);
    p = mad(p, square, 0x1.555555554d712p-3);
    real odd = 0x1.26cab36fcb45p-22;
    odd = mad(odd, square, 0x1.a01bdfc8796bcp-16);
    odd = mad(odd, square, 0x1.6c16c09004cd2p-10);
    odd = mad(odd, square, 0x1.55555555a2b5bp-5);
    p = mad(odd, x, p);
    p = mad(p, x, 0x1.ffffffffffddap-2);
    p = mad(p, x, 0x1.0000000000012p+0);
    return p;
}

// exp2(x) = 1 + x P(x), to 2^-52.4
INLINE real exp2_polynomial(real x) {
    real square = x * x;
    real p = 0x1.b66da81ef590dp-24;
    p = mad(p, square, 0x1.ffcb5dd1d607p-17);
    p = mad(p, square, 0x1.5d87fe99648d8p-10);
    p = mad(p, square, 0x1.c6b08d703f919p-5);
    real odd = 0x1.e2ff372494d24p-28;
    odd = mad(odd, square, 0x1.62c1baacd5c3bp-20);
    odd = mad(odd, square, 0x1.43091234ea58bp-13);
    odd = mad(odd, square, 0x1.3b2ab6fbec679p-7);
    p = mad(odd, x, p);
    p = mad(p, x, 0x1.ebfbdff82c37ep-3);
    p = mad(p, x, 0x1.62e42fefa3a08p-1);
    return p;
}

// expm1(x) = x + x^2 P(x), to 2^-55.5
INLINE real expm1_polynomial(real x) {
    real square = x * x;
    real p = 0x1.28a28eeebc774p-22;
    p = mad(p, square, 0x1.a019a6a2edd7p-16);
    p = mad(p, square, 0x1.6c16c17f2e3b2p-10);
    p = mad(p, square, 0x1.555555555211p-5);
    real odd = 0x1.ae8b631de774p-26;
    odd = mad(odd, square, 0x1.71de74806a7c4p-19);
    odd = mad(odd, square, 0x1.a01a017d866edp-13);
    odd = mad(odd, square, 0x1.11111111177ep-7);
    p = mad(odd, x, p);
    p = mad(p, x, 0x1.555555555553fp-3);
    p = mad(p, x, 0x1.0000000000005p-1);
    return p;
}

// sinh(x) = x + x^3 P(x^2), to 2^-61.7
INLINE real sinh_polynomial(real x) {
    real p = 0x1.af5f40698be69p-26;
    p = mad(p, x, 0x1.71ddf80448937p-19);
    p = mad(p, x, 0x1.a01a01b00766fp-13);
    p = mad(p, x, 0x1.111111110f64ep-7);
    p = mad(p, x, 0x1.5555555555559p-3);
    return p;
}

// cosh(x) = 1 + x^2 P(x^2), to 2^-58.0
INLINE real cosh_polynomial(real x) {
    real p = 0x1.28b0fc657648ap-22;
    p = mad(p, x, 0x1.a01995b543905p-16);
    p = mad(p, x, 0x1.6c16c18608b9bp-10);
    p = mad(p, x, 0x1.555555554fe01p-5);
    p = mad(p, x, 0x1.000000000000cp-1);
    return p;
}

// 2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2), to 2^-66.3
INLINE real atanh_tail_polynomial(real x) {
    real p = 0x1.0e4257878d824p-3;
    p = mad(p, x, 0x1.0f7ff21bf8068p-3);
    p = mad(p, x, 0x1.3b1eebb5e1e0ep-3);
    p = mad(p, x, 0x1.745ce9e4fa11dp-3);
    p = mad(p, x, 0x1.c71c722d62837p-3);
    p = mad(p, x, 0x1.2492492457d7bp-2);
    p = mad(p, x, 0x1.9999999999b3p-2);
    return p;
}

// 2 atanh(x) = 2 x + x^3 P(x^2), to 2^-59.5
INLINE real atanh_polynomial(real x) {
    real p = 0x1.2f03773f0973ap-3;
    p = mad(p, x, 0x1.39a1ef783a322p-3);
    p = mad(p, x, 0x1.74663cab8bd9fp-3);
    p = mad(p, x, 0x1.c71c52158770fp-3);
    p = mad(p, x, 0x1.24924941dffb9p-2);
    p = mad(p, x, 0x1.999999997ff2bp-2);
    p = mad(p, x, 0x1.5555555555592p-1);
    return p;
}

// 1 / cbrt(1 + x) = P(x), to 2^-17.4
INLINE real inverse_cbrt_polynomial(real x) {
    real p = -0x1.ba98fd0031fccp-4;
    p = mad(p, x, 0x1.488788782bd8cp-3);
    p = mad(p, x, -0x1.6814120295p-3);
    p = mad(p, x, 0x1.c5d901e4a9014p-3);
    p = mad(p, x, -0x1.55425bdcdca3bp-2);
    p = mad(p, x, 0x1.000040816c78p+0);
    return p;
}

// sin(x) = x + x^3 P(x^2) up to pi/2, to 2^-61.3
INLINE real wide_sin_polynomial(real x) {
    real square = x * x;
    real p = -0x1.ae41f4f4b773cp-41;
    p = mad(p, square, -0x1.ae6454c06af7ap-26);
    p = mad(p, square, -0x1.a01a01a01490fp-13);
    real odd = 0x1.880616757402ep-49;
    odd = mad(odd, square, 0x1.6123c7763f3e2p-33);
    odd = mad(odd, square, 0x1.71de3a527adp-19);
    p = mad(odd, x, p);
    p = mad(p, x, 0x1.11111111110c5p-7);
    p = mad(p, x, -0x1.5555555555555p-3);
    return p;
}

// sin(x) = x + x^3 P(x^2) up to pi/4, to 2^-57.5
INLINE real sin_polynomial(real x) {
    real p = 0x1.5d6b2fcfc7513p-33;
    p = mad(p, x, -0x1.ae5ddd984c347p-26);
    p = mad(p, x, 0x1.71de34ca74959p-19);
    p = mad(p, x, -0x1.a01a019b4bc21p-13);
    p = mad(p, x, 0x1.111111110f261p-7);
    p = mad(p, x, -0x1.5555555555545p-3);
    return p;
}

// cos(x) = 1 + x^2 P(x^2) up to pi/4, to 2^-63.7
INLINE real cos_polynomial(real x) {
    real p = -0x1.8f86218899928p-37;
    p = mad(p, x, 0x1.1ee99ed2b58cbp-29);
    p = mad(p, x, -0x1.27e4f79a6d9e5p-22);
    p = mad(p, x, 0x1.a01a019c1a774p-16);
    p = mad(p, x, -0x1.6c16c16c14b95p-10);
    p = mad(p, x, 0x1.5555555555549p-5);
    p = mad(p, x, -0x1p-1);
    return p;
}

// asin(x) = x + x^3 P(x^2) up to 1/2, to 2^-55.9
INLINE real asin_polynomial(real x) {
    real square = x * x;
    real p = -0x1.0af205b48a921p-6;
    p = mad(p, square, 0x1.aab64bbafc526p-8);
    p = mad(p, square, 0x1.c6f8895331c71p-7);
    p = mad(p, square, 0x1.6e89ef83394f8p-6);
    p = mad(p, square, 0x1.6db6db41d4e45p-5);
    real odd = 0x1.05cd64db99dedp-5;
    odd = mad(odd, square, 0x1.40b01583501adp-6);
    odd = mad(odd, square, 0x1.8ee4596a3187cp-7);
    odd = mad(odd, square, 0x1.1c6c272baf393p-6);
    odd = mad(odd, square, 0x1.f1c72c6cf06f5p-6);
    p = mad(odd, x, p);
    p = mad(p, x, 0x1.333333336f873p-4);
    p = mad(p, x, 0x1.5555555555387p-3);
    return p;
}

// atan(x) = x + x^3 P(x^2) up to 1, to 2^-55.0
INLINE real atan_polynomial(real x) {
    real square = x * x;
    real p = -0x1.53e03ce680edbp-16;
    p = mad(p, square, -0x1.3125e48963815p-10);
    p = mad(p, square, -0x1.2cf43ba8cec52p-7);
    p = mad(p, square, -0x1.a7242ba444e3cp-6);
    p = mad(p, square, -0x1.4f447b849dbdp-5);
    p = mad(p, square, -0x1.ad329ba4b81aap-5);
    p = mad(p, square, -0x1.11089c0e6d50ep-4);
    p = mad(p, square, -0x1.745d022ca19b1p-4);
    p = mad(p, square, -0x1.2492491fa00fbp-3);
    real odd = 0x1.d3b3d18d33229p-13;
    odd = mad(odd, square, 0x1.f966662734961p-9);
    odd = mad(odd, square, 0x1.1629ef971b89cp-6);
    odd = mad(odd, square, 0x1.1714d49c0be5dp-5);
    odd = mad(odd, square, 0x1.7ee3a4d0d3e1dp-5);
    odd = mad(odd, square, 0x1.e1780e62fe2ap-5);
    odd = mad(odd, square, 0x1.3b12b2c201f86p-4);
    odd = mad(odd, square, 0x1.c71c709dc483bp-4);
    p = mad(odd, x, p);
    p = mad(p, x, 0x1.999999998404p-3);
    p = mad(p, x, -0x1.555555555544bp-2);
    return p;
}

// erf(x) = -expm1(-x P(x)), to 2^-52.1
INLINE real erf_polynomial(real x) {
    real square = x * x;
    real p = 0x1.24763cf64a588p-41;
    p = mad(p, square, 0x1.1098d41fa39a9p-38);
    p = mad(p, square, -0x1.02fef6e5299bcp-27);
    p = mad(p, square, -0x1.3cc876886ea9dp-22);
    p = mad(p, square, -0x1.76c710ed0f163p-19);
    p = mad(p, square, 0x1.3fa39ec6161afp-19);
    p = mad(p, square, 0x1.0cf07c5ec9713p-14);
    p = mad(p, square, -0x1.356b131b74b55p-11);
    p = mad(p, square, -0x1.b6b72f3ec5f52p-13);
    p = mad(p, square, 0x1.a4f4e2a167019p-4);
    real odd = -0x1.3b8a80bcc851ap-46;
    odd = mad(odd, square, -0x1.830c01c3e3de4p-38);
    odd = mad(odd, square, 0x1.322566b6a3d5p-31);
    odd = mad(odd, square, 0x1.ea766539b7749p-25);
    odd = mad(odd, square, 0x1.247d3b3b06f41p-20);
    odd = mad(odd, square, 0x1.0ca1261b871b3p-18);
    odd = mad(odd, square, -0x1.e6dfcb44481fdp-16);
    odd = mad(odd, square, 0x1.b4a64c81fc152p-16);
    odd = mad(odd, square, 0x1.bca71279dff87p-10);
    odd = mad(odd, square, -0x1.39668578e7f37p-6);
    p = mad(odd, x, p);
    p = mad(p, x, 0x1.45f306dc9cb33p-1);
    p = mad(p, x, 0x1.20dd750429b6cp+0);
    return p;
}

// erfc(x) = exp(-x^2) P((x - 4) / (x + 4)) / (x + 4), to 2^-52.2
INLINE real erfc_polynomial(real x) {
    real square = x * x;
    real p = -0x1.fc967b0237563p-28;
    p = mad(p, square, 0x1.c8dc3a1039a32p-24);
    p = mad(p, square, -0x1.bc01a8cc8a588p-21);
    p = mad(p, square, 0x1.3a39db80879bcp-18);
    p = mad(p, square, -0x1.e742accf7f045p-19);
    p = mad(p, square, -0x1.dd289b3b4beefp-12);
    p = mad(p, square, 0x1.908f48085c9f8p-8);
    p = mad(p, square, 0x1.38dbd2c76faf9p-4);
    p = mad(p, square, 0x1.52cac237153edp-2);
    p = mad(p, square, 0x1.8be202d26c606p-1);
    real odd = 0x1.8b05b788e6bc2p-28;
    odd = mad(odd, square, -0x1.7b953cc29e9d3p-24);
    odd = mad(odd, square, 0x1.82443072f8e47p-20);
    odd = mad(odd, square, -0x1.3c9741908d118p-16);
    odd = mad(odd, square, 0x1.72cf955cf6475p-13);
    odd = mad(odd, square, -0x1.269b8b4436805p-12);
    odd = mad(odd, square, -0x1.b00c050d1b133p-6);
    odd = mad(odd, square, -0x1.645fd8a505401p-3);
    odd = mad(odd, square, -0x1.14eacb1acf988p-1);
    p = mad(odd, x, p);
    p = mad(p, x, -0x1.f3fe31ecb49d7p-1);
    p = mad(p, x, 0x1.18932bf08e155p+0);
    return p;
}

// 1 / gamma(1 + x) = 1 + x P(x), to 2^-57.4
INLINE real inverse_gamma_polynomial(real x) {
    real square = x * x;
    real p = 0x1.4e04bbcd61b5fp-28;
    p = mad(p, square, 0x1.304aed7e6335cp-20);
    p = mad(p, square, -0x1.51cf186efa223p-16);
    p = mad(p, square, -0x1.c364fc1496cecp-13);
    p = mad(p, square, 0x1.d919c52689b07p-8);
    p = mad(p, square, -0x1.59af103c32351p-5);
    p = mad(p, square, -0x1.5815e8fa270cfp-5);
    real odd = 0x1.6724eab991485p-28;
    odd = mad(odd, square, -0x1.b9f1c6f0da407p-23);
    odd = mad(odd, square, -0x1.4fa94cbf717b5p-20);
    odd = mad(odd, square, 0x1.0c8a77421ce64p-13);
    odd = mad(odd, square, -0x1.317112c8c4c1ep-10);
    odd = mad(odd, square, -0x1.3b4af2848e618p-7);
    odd = mad(odd, square, 0x1.5512320b4400cp-3);
    p = mad(odd, x, p);
    p = mad(p, x, -0x1.4fcf4026afa2ep-1);
    p = mad(p, x, 0x1.2788cfc6fb619p-1);
    return p;
}

// gamma(x) = x^(x - 1/2) exp(-x) P(1 / x) from 12, to 2^-53.6
INLINE real stirling_polynomial(real x) {
    real square = x * x;
    real p = 0x1.df4fac51e3623p-11;
    p = mad(p, square, 0x1.a2a09c608fc94p-13);
    p = mad(p, square, -0x1.2d895c2f5fd9cp-11);
    p = mad(p, square, 0x1.1d32d72676032p-7);
    real odd = -0x1.be82af8476d1p-10;
    odd = mad(odd, square, 0x1.0160df1d40b66p-9);
    odd = mad(odd, square, -0x1.b879365bb6143p-8);
    p = mad(odd, x, p);
    p = mad(p, x, 0x1.abcc42a9d79f5p-3);
    p = mad(p, x, 0x1.40d931ff62706p+1);
    return p;
}
