/* Sorts batches of keys with their places. Each pass has another shift, and each batch another length. */
#include "host.h"

enum { GROUP = 256, DIGIT_BITS = 4, COUNTS = GROUP * GROUP, ITEMS = COUNTS >> DIGIT_BITS };
enum { BATCHES = 4, RUN_GROWTH = 150, MOST_KEYS = ITEMS * RUN_GROWTH * BATCHES };

static uint32_t input[MOST_KEYS], sorted[MOST_KEYS], origin[MOST_KEYS];

/* Rising pairs have no origin twice, so these are all the keys, in a stable order. */
static void check(uint32_t length) {
    for (uint32_t i = 0; i < length; i++) {
        REQUIRE(origin[i] < length && input[origin[i]] == sorted[i]);
        REQUIRE(!i || sorted[i - 1] < sorted[i] || (sorted[i - 1] == sorted[i] && origin[i - 1] < origin[i]));
    }
}

int main(int count, char **words) {
    open_program(count, words);
    cl_kernel count_digits = kernel_named("count_digits"), scan_groups = kernel_named("scan_groups"),
              add_totals = kernel_named("add_totals"), scatter = kernel_named("scatter"),
              enumerate = kernel_named("enumerate");
    cl_mem keys = new_buffer(MOST_KEYS, NULL), new_keys = new_buffer(MOST_KEYS, NULL),
           origins = new_buffer(MOST_KEYS, NULL), new_origins = new_buffer(MOST_KEYS, NULL),
           counts = new_buffer(COUNTS, NULL), totals = new_buffer(GROUP, NULL), total = new_buffer(1, NULL);
    for (int batch = 1; batch <= BATCHES; batch++) {
        int run = batch * RUN_GROWTH, length = run * ITEMS;
        for (int i = 0; i < length; i++) input[i] = random_bits();
        write_buffer(keys, length, input);
        launch(enumerate, (Range){{length}}, "b", origins);
        for (int shift = 0; shift < 32; shift += DIGIT_BITS) {
            launch(count_digits, (Range){{ITEMS}}, "bbii", counts, keys, run, shift);
            launch(scan_groups, (Range){{COUNTS}, {GROUP}}, "bb", counts, totals);
            launch(scan_groups, (Range){{GROUP}, {GROUP}}, "bb", totals, total);
            launch(add_totals, (Range){{COUNTS}, {GROUP}}, "bb", counts, totals);
            launch(scatter, (Range){{ITEMS}}, "bbbbbii", new_keys, new_origins, keys, origins, counts, run, shift);
            SWAP(keys, new_keys);
            SWAP(origins, new_origins);
        }
        read_buffer(keys, length, sorted);
        read_buffer(origins, length, origin);
        check(length);
    }
}
