// Dynamic programming over rows. Groups overlap by `rows` columns on each side, so they need not wait for each other.
kernel void cheapest_path(global int *total, global const int *cost, local int *previous, int columns, int rows) {
    int id = get_local_id(0), size = get_local_size(0);
    int x = get_group_id(0) * (size - 2 * rows) - rows + id;
    bool inside = x >= 0 && x < columns;
    int best = inside ? 0 : INT_MAX;
    for (int row = 0; row < rows; row++) {
        previous[id] = best;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (inside && id > row && id < size - row - 1)
            best = min(best, min(previous[id - 1], previous[id + 1])) + cost[row * columns + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (inside && id >= rows && id < size - rows) total[x] = best;
}
