/* A wave in a closed basin, by finite volumes. Many launches are queued between two choices of the time step. */
#include "host.h"

enum { INNER = 510, SIDE = INNER + 2, CELLS = SIDE * SIDE, ROUNDS = 30, STEPS_A_ROUND = 20 };
static const float COURANT_NUMBER = 0.3f;

static float depth[CELLS];

static double volume(void) {
    double sum = 0;
    for (int y = 1; y <= INNER; y++)
        for (int x = 1; x <= INNER; x++) sum += depth[y * SIDE + x];
    return sum;
}

/* The water is all there, it has stayed symmetric about the diagonal, and the hump has become a ring. */
static void check(double first_volume) {
    REQUIRE(fabs(volume() / first_volume - 1) < 1e-5);
    float highest = 0;
    for (int y = 1; y <= INNER; y++)
        for (int x = 1; x <= INNER; x++) {
            REQUIRE(fabsf(depth[y * SIDE + x] - depth[x * SIDE + y]) < 1e-3f);
            highest = fmaxf(highest, depth[y * SIDE + x]);
        }
    REQUIRE(highest > 1.1f && highest < 1.3f);
}

int main(int count, char **words) {
    open_program(count, words);
    cl_kernel drop = kernel_named("drop"), mirror = kernel_named("mirror"), find_fluxes = kernel_named("find_fluxes"),
              update = kernel_named("update"), fastest_in_row = kernel_named("fastest_in_row");
    cl_mem state = new_buffer(3 * CELLS, NULL), along_x = new_buffer(3 * CELLS, NULL),
           along_y = new_buffer(3 * CELLS, NULL), speeds = new_buffer(INNER, NULL);
    launch(drop, (Range){{SIDE, SIDE}}, "bi", state, SIDE);
    read_buffer(state, CELLS, depth);
    double first_volume = volume();
    for (int round = 0; round < ROUNDS; round++) {
        float row_speeds[INNER], fastest = 0;
        launch(fastest_in_row, (Range){{INNER}}, "bbi", speeds, state, SIDE);
        read_buffer(speeds, INNER, row_speeds);
        for (int row = 0; row < INNER; row++) fastest = fmaxf(fastest, row_speeds[row]);
        for (int step = 0; step < STEPS_A_ROUND; step++) {
            launch(mirror, (Range){{INNER}}, "bi", state, SIDE);
            launch(find_fluxes, (Range){{INNER + 1, INNER + 1}}, "bbbi", along_x, along_y, state, SIDE);
            launch(update, (Range){{INNER, INNER}}, "bbbif", state, along_x, along_y, SIDE, COURANT_NUMBER / fastest);
        }
    }
    read_buffer(state, CELLS, depth);
    check(first_volume);
}
