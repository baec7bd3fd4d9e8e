// Uses a little of every part of the reader. It is only translated, never run.
typedef struct { int a; float3 b; char c; } Plain;
typedef struct __attribute__((packed)) Node { char tag; global struct Node *next; } Node;
constant sampler_t smooth = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP;
constant int table[2][2] = {{1, 2}, {3, 4}};
global int counter = 3;
global int *global pointer = &counter;

extern float elsewhere(Plain value);

static Plain changed(Plain value, int by) {
    switch (by) {
    case 1: case 4: value.a += table[by & 1][1]; break;
    case 8: value.c = by > value.a ? 1 : 2;
    }
    return value;
}

__attribute__((reqd_work_group_size(4, 1, 1), vec_type_hint(uint4)))
kernel void k(global const float *restrict in, global float4 *out, Plain plain, read_only image2d_t picture,
              write_only image3d_t volume, local volatile int *shared, global atomic_int *total, global Node *list) {
    local float staged[8];
    int i = get_global_id(0), zeros[20] = {0}, expected = 1;
    event_t event = async_work_group_copy(staged, in, 8, 0);
    wait_group_events(1, &event);
    out[i + 1] = read_imagef(picture, smooth, (float2)(in[i] * plain.a + 1, in[i] / 3)) + vload4(0, in);
    write_imagei(volume, (int4)i, (int4)(get_image_channel_order(picture) + get_image_dim(picture).y));
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(shared, convert_uchar_sat_rte(in[1]) << i);
    atomic_compare_exchange_strong(total, &expected, zeros[i] + list->next->tag);
    for (int n = 0; n < i && isfinite(in[n]); n++)
        out[n].zx += fract(in[n], &staged[0]) + elsewhere(changed(plain, in[n])) + dot(out[0], out[1]);
    printf("%d %v4hlf %s", min(i, 3), out[0], "x");
    out[2].x = sub_group_reduce_add(in[1]) + work_group_broadcast(in[2], 0) + any(out[3] > 0);
    *to_global((int *)pointer) = (long)in;
}
