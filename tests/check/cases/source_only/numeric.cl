// checks: numeric
#define I (int)get_global_id(0)

kernel void floats(global float *out, global float *zeros, global float4 *wide) {
    float zero = zeros[I], nan = zero / zero; // expect: nan
    out[I] = nan * 2 + sin(nan);
    out[I] = 1 / zero; // expect: nan
    out[I] = exp(I * 2.0f); // expect: nan
    out[I] = 1e37f * I + 1; // expect: nan
    out[I] = 1e300 * I; // expect: nan
    wide[I] = log(wide[I] - (float4)(-1, -1, 7, -1)); // expect: nan
    out[I] = length(wide[I].xy * 0 + 3e38f); // expect: nan
}

kernel void clean_floats(global float *out) {
    float least = INFINITY;
    for (int i = 0; i < 4; i++) least = fmin(least + 1, sqrt((float)I));
    out[I] = least + nan(0u) + (I ? 1.0f / I : 0) - INFINITY;
}

kernel void integers(global long *out, int n) {
    out[I] = INT_MAX - 60 + I; // expect: overflow
    out[I] = INT_MIN + 60 - I; // expect: overflow
    out[I] = I * (1 << 26); // expect: overflow
    out[I] = I * (1L << 58); // expect: overflow
    out[I] = -(INT_MIN + I); // expect: overflow
    out[I] = (INT_MIN + I) / (63 - n); // expect: overflow
    out[I] = (int)(I * 0x1p26f); // expect: overflow
    out[I] = (uchar)(2.0f - I); // expect: overflow
    out[I] = convert_char_rte(64.5f + I); // expect: overflow
}

kernel void clean_integers(global long *out) {
    out[I] = INT_MAX - 63 + I + (long)(INT_MIN + 63 - I) + I * -(1L << 57) + (uint)I * 0x7fffffffu;
    out[I] = (int)(-0x1p31f + I) + (long)(uchar)(I * 4.05f - 0.9f) + convert_char_sat(1e9f * I) + convert_char(64.5f + I);
}
