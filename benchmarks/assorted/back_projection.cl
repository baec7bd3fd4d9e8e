kernel void back_projection(global float *slice, global const float *sinogram, int angles, int bins, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int a = 0; a < angles; a++) {
        float angle = a * M_PI_F / angles;
        float at = (x - n / 2) * cos(angle) + (y - n / 2) * sin(angle) + bins / 2;
        int bin = (int)floor(at);
        if (bin >= 0 && bin < bins - 1) sum += mix(sinogram[a * bins + bin], sinogram[a * bins + bin + 1], at - bin);
    }
    slice[y * n + x] = sum;
}
