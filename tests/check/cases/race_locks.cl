// Locks and flags order only what comes before a release with what comes after an acquire of it.
#define I get_global_id(0)
#define L get_local_id(0)
#define LOCKED(lock, work) for (bool done = false; !done;) if (atomic_cmpxchg(lock, 0, 1) == 0) { work; atomic_xchg(lock, 0); done = true; }

void add(volatile global float *sum, float value) {
    int old;
    do old = *(volatile global int *)sum;
    while (atomic_cmpxchg((volatile global int *)sum, old, as_int(as_float(old) + value)) != old);
}

kernel void clean_float_sum(global float *zeros, global int *out) {
    add(zeros, 1);
    out[I] += 1;
}

kernel void after_a_float_sum(global float *zeros, global int *count) {
    add(zeros, 1);
    count[0] += 1; // expect: race
}

kernel void after_the_unlock(global int *zeros, global int *total) {
    LOCKED(zeros, total[0] += 1)
    total[1] += I; // expect: race
}

kernel void under_two_locks(global int *zeros, global int *total) {
    LOCKED(zeros + get_group_id(0) % 2, total[0] += 1) // expect: race
}

kernel void clean_lock_for_each_bin(global int *zeros, global int *bins) {
    for (int round = 0; round < 40; round++) LOCKED(zeros + (I + round) % 7, bins[(I + round) % 7] += I)
}

kernel void clean_volatile_unlock(volatile global int *zeros, global int *total) {
    for (bool done = false; !done;)
        if (atomic_xchg(zeros, 1) == 0) {
            *total += I;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            *zeros = 0;
            done = true;
        }
}

kernel void clean_whole_groups_hand_over(global int *parts, global int *zeros, global int *out) {
    local int is_last;
    parts[I] = I + 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (L == 0) is_last = atomic_inc(zeros) == 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_last) out[L] = parts[L] + parts[L + 16] + parts[L + 32] + parts[L + 48];
    if (is_last && L == 0) *zeros = 0;
}

kernel void written_after_the_signal(global int *parts, global int *zeros, global int *out) {
    local int is_last;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (L == 0) is_last = atomic_inc(zeros) == 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    parts[I] = I + 1; // expect: race
    if (is_last) out[L] = parts[(I + 16) % 64]; // expect: race
}

kernel void clean_ticket_shared_before_it_is_tested(global int *parts, global int *zeros, global int *out) {
    local int ticket;
    parts[I] = I + 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (L == 0) ticket = atomic_inc(zeros);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ticket == 3) out[L] = parts[L] + parts[L + 16] + parts[L + 32] + parts[L + 48];
}

kernel void clean_exchange_gives_an_index(global int *parts, global int *zeros, global int *out) {
    if (I) parts[I] = I;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (I) out[I] = parts[atomic_xchg(zeros, I)];
}
