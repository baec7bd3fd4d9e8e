// options: -cl-std=CL2.0
#define I ((int)get_global_id(0))

kernel void sub_group_barriers(global int *out) { // launch: 64 / 32
    local int near[32], far[32];
    int own = get_local_id(0);
    near[own] = I;
    far[own] = I; // expect: race
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    int sum = near[own ^ 1];
    sum += far[own ^ 16]; // expect: race
    out[I] = sum;
}

kernel void smaller_last_group(global int *out, global atomic_int *counter) { // launch: 21 / 16
    local int tile[16];
    tile[get_local_id(0)] = atomic_fetch_add(counter, 1) + atomic_load(counter);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[I] = tile[get_local_size(0) - 1 - get_local_id(0)];
}
