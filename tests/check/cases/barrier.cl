// options: -cl-std=CL2.0
#define I ((int)get_global_id(0))
#define L ((int)get_local_id(0))

kernel void under_a_condition(global int *out) {
    if (L < 8) barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
    out[I] = 1;
}

kernel void after_a_return(global int *out) {
    if (I == 63) return;
    barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
    out[I] = 1;
}

kernel void two_barriers(global int *out) {
    if (L % 2) {
        barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
    } else {
        barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
    }
}

kernel void uneven_loop(global int *out) {
    for (int round = 0; round <= L; round++) barrier(CLK_LOCAL_MEM_FENCE); // expect: barrier-divergence
}

kernel void collectives(global int *out) {
    if (L) out[I] = work_group_reduce_add(I); // expect: barrier-divergence
}

kernel void sub_group_collectives(global int *out) {
    if (L) out[I] = sub_group_reduce_add(I); // expect: barrier-divergence
}

kernel void different_copies(global int *in, local int *tile) {
    event_t copied = async_work_group_copy(tile, in + L % 2, 8, 0); // expect: barrier-divergence
    wait_group_events(1, &copied);
}

kernel void one_copy_not_awaited(global int *in, local int *tile) {
    event_t first = async_work_group_copy(tile, in, 8, 0);
    async_work_group_copy(tile + 8, in, 8, 0); // expect: barrier-divergence
    wait_group_events(1, &first);
}

kernel void clean(global int *out, global const int *in, local int *tile, int n) {
    if (get_group_id(0) == 3) return;
    event_t copied = async_work_group_copy(tile, in, 8, 0);
    async_work_group_copy(tile + 8, in, 8, copied);
    wait_group_events(1, &copied);
    int sum = tile[15 - L];
    for (int round = 0; round < in[get_group_id(0)] + (L > n); round++) {
        if (round % 2) barrier(CLK_LOCAL_MEM_FENCE);
        sum += work_group_scan_inclusive_add(sum) + sub_group_reduce_max(sum);
    }
    out[I] = sum;
}

kernel void different_sources(global int *out) {
    out[I] = work_group_broadcast(I, get_group_id(0));
    out[I] += work_group_broadcast(I, L % 2); // expect: barrier-divergence
}
