// One step of Floyd and Warshall's algorithm. The row is dimension 0, as it often is in ported C.
kernel void shortest_paths(global uint *next, global const uint *distance, uint n, uint via) {
    size_t from = get_global_id(0), to = get_global_id(1);
    uint direct = distance[from * n + to], detour = distance[from * n + via] + distance[via * n + to];
    next[from * n + to] = detour < direct ? detour : direct;
}
