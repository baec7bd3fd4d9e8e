// options: -cl-std=CL2.0
#define I ((int)get_global_id(0))
#define L ((int)get_local_id(0))

typedef struct { char tag; int value; short unused; float4 place; } Record;

int passed_on(int value) { return value + 1; }

kernel void private_memory(global int *out, global const int *in) {
    int never, sometimes, array[4];
    if (I) sometimes = 1;
    for (int index = 0; index < 3; index++) array[index] = index;
    if (passed_on(never) > 3) out[I] = 1; // expect: uninitialized
    if (sometimes) out[I] = 2; // expect: uninitialized
    out[I] = in[array[I % 4]]; // expect: uninitialized
    out[I] = never > 0 ? 1 : 2; // expect: uninitialized (source)
    out[I] = 0;
    float4 vector;
    vector.xyz = 1;
    if (sqrt(vector).y > 0) out[I] = 3;
    if (sqrt(vector).w > 0) out[I] = 4; // expect: uninitialized
    Record record, copy;
    record.value = I;
    copy = record;
    if (copy.value) out[I] = 5;
    switch (copy.tag) { case 1: out[I] = 6; } // expect: uninitialized
}

kernel void local_and_global_memory(global int *out, global int *fresh, global int *copy, local int *tile) {
    if (L || get_group_id(0) == 0) tile[L] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tile[15 - L]) out[I] = 1; // expect: uninitialized
    copy[I] = fresh[I];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (copy[I ^ 1]) out[I] = 2; // expect: uninitialized
}

kernel void atomics(global int *out, global int *fresh) {
    if (atomic_inc(fresh) == 5) out[I] = 1; // expect: uninitialized
}

kernel void in_a_result(global float *out, global const float *in) {
    float sum;
    for (int index = 0; index < 4; index++) sum += in[index];
    out[I] = sum; // expect: uninitialized
}

kernel void clean_parts(global Record *fresh_records, global float3 *fresh_points, global int *out, local Record *tile) {
    Record record;
    record.tag = 1;
    record.value = I;
    tile[L] = record;
    barrier(CLK_LOCAL_MEM_FENCE);
    fresh_records[I] = tile[15 - L];
    if (fresh_records[I].value) out[I] = 1;
    float3 point;
    point.x = 1;
    point.yz = I;
    fresh_points[I] = point;
    if (length(fresh_points[I]) > 2) out[I] = 2;
    union { uchar bytes[4]; uint word; } parts;
    parts.bytes[1] = I;
    if (parts.word & 0xff00) out[I] = 3;
    if (parts.word >> 8 & 1) out[I] = 4;
}

kernel void clean_choices(global int *out, global float *fresh) {
    int unset, first;
    float fraction, whole;
    if (L == 0) first = I;
    if (work_group_broadcast(first, 0) + sub_group_broadcast(first, 0)) out[I] = 1;
    if (select(unset, I, 1) + bitselect(unset, 1, -1)) out[I] = 2;
    if (shuffle((int2)(unset, 1), (uint2)(1, 1)).x) out[I] = 3;
    fraction = fract(I * 0.3f, &whole);
    if (fraction < whole) out[I] = 4;
    fresh[I] = 1;
    if (fresh[I] > 0) out[I] = 5;
}

kernel void collectives(global int *of_group, global int *of_sub_group, global int *clean) {
    int but_first, but_last;
    if (L) but_first = 1;
    if (L < 15) but_last = 1;
    int total = work_group_reduce_add(but_first), part = sub_group_scan_inclusive_max(but_first);
    if (L == 3) of_group[I] = total; // expect: uninitialized
    if (L == 3) of_sub_group[I] = part; // expect: uninitialized
    clean[I] = work_group_scan_exclusive_add(but_last);
}

kernel void across_components(global float *out, read_only image3d_t volume) {
    float4 direction;
    direction.xyz = (float3)(I, 1, 2);
    if (length(cross(direction, direction.yxzw)) > 1) out[I] = 1;
    if (normalize(direction).x > 0) out[I] = 2; // expect: uninitialized
    int4 place;
    place.xy = 0;
    out[I] = read_imagef(volume, place).x; // expect: uninitialized
    bool never;
    if ((I < 64) | never) out[I] = 3;
}
