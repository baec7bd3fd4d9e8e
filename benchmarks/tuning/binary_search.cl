kernel void binary_search(global uint *place, global const uint *sorted, global const uint *wanted, uint n, uint count) {
    size_t i = get_global_id(0);
    if (i >= count) return;
    uint key = wanted[i], low = 0, high = n;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    place[i] = low;
}
