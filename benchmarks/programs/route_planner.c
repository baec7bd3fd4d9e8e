/* Shortest paths in a sparse graph, by frontiers. Nearly every launch has a size and arguments of its own. */
#include "host.h"

enum { NODES = 200000, MOST_DEGREE = 8, NEARBY = 3000, MOST_WEIGHT = 20, SOURCES = 6, GROUP = 64 };

static int starts[NODES + 1], edges[NODES * MOST_DEGREE][2], found[NODES], parent_plus_1[NODES];

/* A ring through all nodes, and random edges to nearby ones. */
static void make_graph(void) {
    int count = 0;
    for (int node = 0; node < NODES; starts[++node] = count)
        for (int edge = 0, degree = 1 + random_bits() % MOST_DEGREE; edge < degree; edge++, count++) {
            edges[count][0] = (node + (edge ? NODES - NEARBY + random_bits() % (2 * NEARBY) : 1)) % NODES;
            edges[count][1] = 1 + random_bits() % MOST_WEIGHT;
        }
}

/* No edge is a short cut, and an edge from its parent gives each node its distance. */
static void check(int source) {
    static bool is_reached[NODES];
    memset(is_reached, 0, sizeof is_reached);
    for (int node = 0; node < NODES; node++)
        for (int at = starts[node]; at < starts[node + 1]; at++) {
            int other = edges[at][0];
            long slack = (long)found[node] + edges[at][1] - found[other];
            REQUIRE(slack >= 0);
            is_reached[other] |= !slack && parent_plus_1[other] == node + 1;
        }
    for (int node = 0; node < NODES; node++) REQUIRE(node == source ? found[node] == 0 : is_reached[node]);
}

int main(int count, char **words) {
    open_program(count, words);
    make_graph();
    cl_kernel start_from = kernel_named("start_from"), relax = kernel_named("relax"),
              find_parents = kernel_named("find_parents");
    cl_mem node_starts = new_buffer(NODES + 1, starts), node_edges = new_buffer(2 * starts[NODES], edges),
           distances = new_buffer(NODES, NULL), rounds = new_buffer(NODES, NULL), parents = new_buffer(NODES, NULL),
           frontier = new_buffer(NODES, NULL), next = new_buffer(NODES, NULL), next_length = new_buffer(1, NULL);
    for (int query = 0; query < SOURCES; query++) {
        int source = random_bits() % NODES;
        launch(start_from, (Range){{NODES}}, "bbbi", distances, rounds, frontier, source);
        for (int round = 1, length = 1; length; round++) {
            clear_buffer(next_length, 1);
            launch(relax, (Range){{(length + GROUP - 1) / GROUP * GROUP}, {GROUP}}, "bbbbbbbii", distances, rounds,
                   next, next_length, frontier, node_starts, node_edges, length, round);
            read_buffer(next_length, 1, &length);
            SWAP(frontier, next);
        }
        clear_buffer(parents, NODES);
        launch(find_parents, (Range){{NODES}}, "bbbb", parents, distances, node_starts, node_edges);
        read_buffer(distances, NODES, found);
        read_buffer(parents, NODES, parent_plus_1);
        check(source);
    }
}
