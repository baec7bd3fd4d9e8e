#define I ((int)get_global_id(0))
#define L ((int)get_local_id(0))

typedef struct { char tag; int value; float4 place; } Record;

kernel void within_a_vector(global int *a, global int *b, global int *c) { // launch: 4 / 4
    a[0] = I; // expect: race
    b[I / 2] = I; // expect: race
    int seen = c[0]; // expect: race
    if (I == 3) c[0] = seen; // expect: race
}

kernel void in_both_branches(global int *data) { // launch: 2 / 2
    if (I) data[0] = 5; // expect: race
    else data[0] = data[1]; // expect: race
}

kernel void neighbours(global int *data) {
    int next = data[(I + 1) % 64]; // expect: race
    data[I] = next; // expect: race
}

kernel void missing_barrier(global int *out, local int *tile) {
    tile[L] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[L] = I; // expect: race
    out[I] = tile[15 - L]; // expect: race
}

kernel void wrong_fences(global int *data, local int *tile) {
    tile[L] = I; // expect: race
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[I] = tile[15 - L]; // expect: race
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[L] = data[I ^ 1]; // expect: race
}

kernel void between_groups(global int *out, global int *shared) {
    out[I] = shared[0]; // expect: race
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (I == 63) shared[0] = 1; // expect: race
}

kernel void one_buffer_twice(global int *out, global const int *same_in, global int *whole, global int *upperhalf) {
    int value = same_in[63 - I]; // expect: race
    out[I] = value; // expect: race
    if (I == 0) whole[32] = 100; // expect: race
    if (I == 1) upperhalf[0] = 200; // expect: race
}

kernel void overlapping_bytes(global int *words, global Record *records) {
    if (I == 0) words[0] = -1; // expect: race
    if (I == 40) ((global char *)words)[3] = 1; // expect: race
    Record record = {1, I, 0};
    records[I / 2] = record; // expect: race
}

kernel void atomics_and_plain(global int *counter, global int *out) {
    atomic_inc(counter); // expect: race
    out[I] = *counter; // expect: race
}

kernel void clean_bytes(global uchar *bytes, global float4 *vectors, global int *flag, global int *out, global int *same) {
    bytes[I] += 1;
    if (I % 2) vectors[I / 2].x = vectors[I / 2].z; else vectors[I / 2].y += vectors[I / 2].z;
    *flag = 1;
    out[I] = same[I] + 1;
}

kernel void clean_phases(global int *out, local int *tile) { // launch: 8 8 / 4 4
    int own = get_local_id(1) * 4 + get_local_id(0), item = get_global_id(1) * 8 + I;
    for (int round = 0; round < 3; round++) tile[own] = round ? tile[own] + 1 : 0;
    for (int step = 8; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < step) tile[own] += tile[own + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[item] = tile[0];
    barrier(CLK_GLOBAL_MEM_FENCE);
    int other = out[item ^ 1];
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[item] = other;
}

kernel void clean_atomics(global int *zeros, global int *list, volatile global int *zeros_sum) {
    list[atomic_inc(zeros)] = I;
    int old;
    do old = *zeros_sum; while (atomic_cmpxchg(zeros_sum, old, old + I) != old);
}

kernel void clean_lock(global int *zeros_lock, global int *total) {
    for (bool done = false; !done;)
        if (atomic_cmpxchg(zeros_lock, 0, 1) == 0) {
            *total += I;
            atomic_xchg(zeros_lock, 0);
            done = true;
        }
}

kernel void clean_last_group(global int *parts, global int *zeros_finished, global int *out) {
    local int is_last;
    if (L == 0) {
        parts[get_group_id(0)] = I;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        is_last = atomic_inc(zeros_finished) == 3;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (is_last && L < 4) out[L] = parts[L];
}
