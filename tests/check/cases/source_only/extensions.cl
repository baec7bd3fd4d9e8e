// options: -cl-std=CL3.0
#define I ((int)get_global_id(0))

__attribute__((intel_reqd_sub_group_size(4))) kernel void blocks(global uint *out, global const uint *in) {
    uint2 two = intel_sub_group_block_read2(in + I / 4 * 4); // expect: out-of-bounds
    intel_sub_group_block_write(out + I / 4 * 4, two.x);
}

__attribute__((intel_reqd_sub_group_size(8))) kernel void blocks_of_two_sub_groups(global uint *out) {
    intel_sub_group_block_write(out + get_group_id(0) * 16, I); // expect: race
}

kernel void some_items_may_vote(global uint *out) {
    if (I % 3) out[I] = sub_group_ballot(I > 4).x + sub_group_non_uniform_reduce_add(I);
}

kernel void all_items_must_multiply(global int *out) {
    if (I % 3) out[I] = work_group_reduce_mul(I); // expect: barrier-divergence
}

kernel void floats(global atomic_float *sums) {
    atomic_fetch_add_explicit(sums, 1, memory_order_relaxed);
    atomic_fetch_max_explicit(sums + I + 1, 1, memory_order_relaxed); // expect: out-of-bounds
}
