#define DIGITS 16
#define GROUP 256

/* Each item has a run of keys. Counts are kept by digit and then by item, so that their scan gives the places. */
kernel void count_digits(global uint *counts, global const uint *keys, int run, int shift) {
    int item = get_global_id(0);
    uint own[DIGITS] = {0};
    for (int i = 0; i < run; i++) own[keys[item * run + i] >> shift & (DIGITS - 1)]++;
    for (int digit = 0; digit < DIGITS; digit++) counts[digit * get_global_size(0) + item] = own[digit];
}

kernel void scan_groups(global uint *values, global uint *totals) {
    local uint sums[GROUP];
    int id = get_local_id(0);
    uint own = sums[id] = values[get_global_id(0)];
    for (int step = 1; step < GROUP; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint before = id >= step ? sums[id - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[id] += before;
    }
    values[get_global_id(0)] = sums[id] - own;
    if (id == GROUP - 1) totals[get_group_id(0)] = sums[id];
}

kernel void add_totals(global uint *values, global const uint *totals) {
    values[get_global_id(0)] += totals[get_group_id(0)];
}

kernel void scatter(global uint *new_keys, global uint *new_origins, global const uint *keys,
                    global const uint *origins, global const uint *places, int run, int shift) {
    int item = get_global_id(0);
    uint next[DIGITS];
    for (int digit = 0; digit < DIGITS; digit++) next[digit] = places[digit * get_global_size(0) + item];
    for (int i = item * run; i < (item + 1) * run; i++) {
        uint place = next[keys[i] >> shift & (DIGITS - 1)]++;
        new_keys[place] = keys[i];
        new_origins[place] = origins[i];
    }
}

kernel void enumerate(global uint *origins) { origins[get_global_id(0)] = get_global_id(0); }
