// A 3x3 convolution with bias and ReLU, launched as one flat range of outputs.
kernel void conv_layer(global float *out, global const float *in, global const float *weights, global const float *bias,
                       int channels, int side, int total) {
    int index = get_global_id(0);
    if (index >= total) return;
    int x = index % side, y = index / side % side, filter = index / (side * side);
    float sum = bias[filter];
    for (int c = 0; c < channels; c++)
        for (int ky = 0; ky < 3; ky++)
            for (int kx = 0; kx < 3; kx++) {
                int ix = x + kx - 1, iy = y + ky - 1;
                if (ix >= 0 && ix < side && iy >= 0 && iy < side)
                    sum += in[(c * side + iy) * side + ix] * weights[((filter * channels + c) * 3 + ky) * 3 + kx];
            }
    out[index] = fmax(sum, 0.0f);
}
