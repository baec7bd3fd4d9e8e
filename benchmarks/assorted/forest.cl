typedef struct { int feature; float threshold; int left, right; } Node;

kernel void forest(global float *score, global const float *samples, global const Node *nodes, int features,
                   int trees, int nodes_per_tree) {
    size_t i = get_global_id(0);
    float sum = 0;
    for (int t = 0; t < trees; t++) {
        global const Node *tree = nodes + t * nodes_per_tree;
        Node node = tree[0];
        while (node.feature >= 0) node = tree[samples[i * features + node.feature] < node.threshold ? node.left : node.right];
        sum += node.threshold;
    }
    score[i] = sum / trees;
}
