#define LONGEST 32
kernel void edit_distance(global int *distance, global const char *words, global const int *lengths,
                          constant char *query, int query_length, uint count) {
    uint id = get_global_id(0);
    if (id >= count) return;
    global const char *word = words + id * LONGEST;
    int row[LONGEST + 1];
    for (int j = 0; j <= query_length; j++) row[j] = j;
    for (int i = 1; i <= lengths[id]; i++) {
        int diagonal = row[0];
        char letter = word[i - 1];
        row[0] = i;
        for (int j = 1; j <= query_length; j++) {
            int above = row[j];
            row[j] = min(min(above, row[j - 1]) + 1, diagonal + (letter != query[j - 1]));
            diagonal = above;
        }
    }
    distance[id] = row[query_length];
}
