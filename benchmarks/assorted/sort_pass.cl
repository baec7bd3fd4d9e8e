// One pass of a bitonic sort in global memory.
kernel void sort_pass(global uint *keys, uint stage, uint pass) {
    uint id = get_global_id(0), distance = 1 << (stage - pass);
    uint left = id % distance + id / distance * 2 * distance, right = left + distance;
    uint a = keys[left], b = keys[right];
    bool descending = (id >> stage) & 1;
    keys[left] = descending ? max(a, b) : min(a, b);
    keys[right] = descending ? min(a, b) : max(a, b);
}
