kernel void block_dct(global float *out, global const float *in, constant float *basis, local float *rows, uint width) {
    uint i = get_local_id(0), j = get_local_id(1);
    uint corner = get_group_id(1) * 8 * width + get_group_id(0) * 8;
    float sum = 0;
    for (uint k = 0; k < 8; k++) sum += basis[j * 8 + k] * in[corner + k * width + i];
    rows[j * 8 + i] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (uint k = 0; k < 8; k++) sum += rows[j * 8 + k] * basis[i * 8 + k];
    out[get_global_id(1) * width + get_global_id(0)] = sum;
}
