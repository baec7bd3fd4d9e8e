#define GROUP 128

kernel void multiply(global float *y, global const int *starts, global const int *columns, global const float *values,
                     global const float *x) {
    int row = get_global_id(0);
    float sum = 0;
    for (int at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * x[columns[at]];
    y[row] = sum;
}

kernel void precondition(global float *z, global const float *r, global const int *starts, global const float *values) {
    int row = get_global_id(0);
    z[row] = r[row] / values[starts[row]];
}

kernel void dot_parts(global float *parts, global const float *a, global const float *b, int count) {
    local float sums[GROUP];
    int id = get_local_id(0);
    float sum = 0;
    for (int i = get_global_id(0); i < count; i += get_global_size(0)) sum += a[i] * b[i];
    sums[id] = sum;
    for (int step = GROUP / 2; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step) sums[id] += sums[id + step];
    }
    if (!id) parts[get_group_id(0)] = sums[0];
}

kernel void advance(global float *x, global float *r, global const float *p, global const float *q, float alpha) {
    int i = get_global_id(0);
    x[i] += alpha * p[i];
    r[i] -= alpha * q[i];
}

kernel void turn(global float *p, global const float *z, float beta) {
    int i = get_global_id(0);
    p[i] = z[i] + beta * p[i];
}
