/* Molecular dynamics of a Lennard-Jones solid, with lists of neighbours that are made from cells. */
#include "host.h"

enum { SIDE = 24, ATOMS = SIDE * SIDE * SIDE, CELLS = 9, ALL_CELLS = CELLS * CELLS * CELLS };
enum { CELL_ROOM = 64, LIST_ROOM = 128, STEPS = 60, STEPS_A_LIST = 15, GROUP = 64 };
static const float SPACING = 1.1f, TIME_STEP = 0.004f;

static float first_places[ATOMS][4], first_speeds[ATOMS][4];

typedef struct {
    double kinetic, potential;
} Energy;

static Energy read_energy(cl_mem buffer) {
    static float energies[ATOMS][2];
    read_buffer(buffer, 2 * ATOMS, energies);
    Energy sum = {0};
    for (int atom = 0; atom < ATOMS; atom++) sum.kinetic += energies[atom][0], sum.potential += energies[atom][1];
    return sum;
}

/* Energy has changed its form, and none is lost. */
static void check(Energy first, Energy last) {
    double exchanged = first.kinetic - last.kinetic;
    REQUIRE(fabs(exchanged) > 0.1 * first.kinetic);
    REQUIRE(fabs(last.potential - first.potential - exchanged) < 0.005 * first.kinetic);
}

int main(int count, char **words) {
    open_program(count, words);
    cl_kernel fill_cells = kernel_named("fill_cells"), list_neighbours = kernel_named("list_neighbours"),
              find_forces = kernel_named("find_forces"), move = kernel_named("move"),
              find_energies = kernel_named("find_energies");
    for (int atom = 0; atom < ATOMS; atom++)
        for (int axis = 0, rest = atom; axis < 3; axis++, rest /= SIDE) {
            first_places[atom][axis] = (rest % SIDE + 0.5f) * SPACING;
            first_speeds[atom][axis] = 1.5f * random_float();
        }
    cl_mem places = new_buffer(4 * ATOMS, first_places), speeds = new_buffer(4 * ATOMS, first_speeds),
           forces = new_buffer(4 * ATOMS, NULL), energies = new_buffer(2 * ATOMS, NULL),
           counts = new_buffer(ALL_CELLS, NULL), members = new_buffer(ALL_CELLS * CELL_ROOM, NULL),
           lengths = new_buffer(ATOMS, NULL), lists = new_buffer(ATOMS * LIST_ROOM, NULL);
    Range atoms = {{ATOMS}, {GROUP}};
    float box = SIDE * SPACING;
    Energy first = {0};
    for (int step = 0; step <= STEPS; step++) {
        if (step) launch(move, atoms, "bbf", speeds, forces, TIME_STEP / 2);
        if (step) launch(move, atoms, "bbf", places, speeds, TIME_STEP);
        if (step % STEPS_A_LIST == 0) {
            clear_buffer(counts, ALL_CELLS);
            launch(fill_cells, atoms, "bbbfi", counts, members, places, box, CELLS);
            launch(list_neighbours, atoms, "bbbbbfi", lengths, lists, counts, members, places, box, CELLS);
        }
        launch(find_forces, atoms, "bbbbf", forces, lengths, lists, places, box);
        if (step) launch(move, atoms, "bbf", speeds, forces, TIME_STEP / 2);
        if (step % STEPS == 0) launch(find_energies, atoms, "bbb", energies, speeds, forces);
        if (!step) first = read_energy(energies);
    }
    check(first, read_energy(energies));
}
