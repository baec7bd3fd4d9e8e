// One level of a breadth-first search.
typedef struct { int first, count; } Node;

kernel void frontier(global uchar *reached, global const Node *nodes, global const int *edges,
                     global const int *level, int current, int n) {
    int node = get_global_id(0);
    if (node < n && level[node] == current)
        for (int e = nodes[node].first; e < nodes[node].first + nodes[node].count; e++)
            if (level[edges[e]] < 0) reached[edges[e]] = 1;
}
