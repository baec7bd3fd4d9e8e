// One radix-2 pass of a Stockham FFT, which joins transforms of length `span`.
kernel void fft_pass(global float2 *out, global const float2 *in, uint span) {
    uint i = get_global_id(0), k = i & (span - 1), j = (i << 1) - k;
    float cosine, sine = sincos(-M_PI_F * k / span, &cosine);
    float2 a = in[i], b = in[i + get_global_size(0)];
    b = (float2)(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
    out[j] = a + b;
    out[j + span] = a - b;
}
