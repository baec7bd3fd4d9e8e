kernel void start_from(global int *distances, global int *rounds, global int *frontier, int source) {
    int node = get_global_id(0);
    distances[node] = node == source ? 0 : INT_MAX;
    rounds[node] = 0;
    if (!node) frontier[0] = source;
}

/* `rounds` has the last round in which each node joined the next frontier, so that it joins once. */
kernel void relax(global int *distances, global int *rounds, global int *next, global int *next_length,
                  global const int *frontier, global const int *starts, global const int2 *edges, int length,
                  int round) {
    if (get_global_id(0) >= length) return;
    int node = frontier[get_global_id(0)], own = distances[node];
    for (int at = starts[node]; at < starts[node + 1]; at++) {
        int other = edges[at].x, distance = own + edges[at].y;
        if (distance < distances[other] && distance < atomic_min(distances + other, distance) &&
            atomic_xchg(rounds + other, round) != round)
            next[atomic_inc(next_length)] = other;
    }
}

kernel void find_parents(global int *parents, global const int *distances, global const int *starts,
                         global const int2 *edges) {
    int node = get_global_id(0);
    for (int at = starts[node]; at < starts[node + 1]; at++)
        if (distances[node] + edges[at].y == distances[edges[at].x]) atomic_max(parents + edges[at].x, node + 1);
}
