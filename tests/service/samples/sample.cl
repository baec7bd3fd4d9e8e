constant float steps[4] = {1, 2, 3, 4};

kernel void sample(global float *p, float scale) {
    size_t i = get_global_id(0);
    p[i] = sqrt(p[i]) * scale + steps[i];
}
