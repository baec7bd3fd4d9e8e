// A group for each row.
#define COMBINE(value, operation)                                                     \
    scratch[id] = value;                                                              \
    barrier(CLK_LOCAL_MEM_FENCE);                                                     \
    for (size_t gap = size / 2; gap > 0; gap /= 2) {                                  \
        if (id < gap) scratch[id] = operation(scratch[id], scratch[id + gap]);        \
        barrier(CLK_LOCAL_MEM_FENCE);                                                 \
    }                                                                                 \
    value = scratch[0];                                                               \
    barrier(CLK_LOCAL_MEM_FENCE)
#define ADD(a, b) (a + b)

kernel void softmax(global float *out, global const float *in, local float *scratch, int columns) {
    size_t id = get_local_id(0), size = get_local_size(0), row = get_group_id(0) * columns;
    float largest = -INFINITY, sum = 0;
    for (int i = id; i < columns; i += size) largest = fmax(largest, in[row + i]);
    COMBINE(largest, fmax);
    for (int i = id; i < columns; i += size) sum += out[row + i] = exp(in[row + i] - largest);
    COMBINE(sum, ADD);
    for (int i = id; i < columns; i += size) out[row + i] /= sum;
}
