/* Solves a sparse system of diffusion on a 3-D grid. The host reads two dot products in each iteration. */
#include "host.h"

enum { SIDE = 80, ROWS = SIDE * SIDE * SIDE, NEIGHBOURS = 6, GROUP = 128, PARTS = 256, MOST_ITERATIONS = 1000 };
static const double TOLERANCE = 1e-6, ACCEPTED_RESIDUAL = 1e-4;

static int starts[ROWS + 1], columns[(NEIGHBOURS + 1) * ROWS];
static float values[(NEIGHBOURS + 1) * ROWS], right[ROWS], solution[ROWS];

/* The diagonal comes first in each row. */
static void make_system(void) {
    int count = 0;
    for (int row = 0; row < ROWS; starts[++row] = count) {
        columns[count] = row;
        values[count++] = NEIGHBOURS + 0.01f * (1 + random_float());
        for (int stride = 1; stride < ROWS; stride *= SIDE) {
            if (row / stride % SIDE > 0) columns[count] = row - stride, values[count++] = -1;
            if (row / stride % SIDE < SIDE - 1) columns[count] = row + stride, values[count++] = -1;
        }
        right[row] = random_float();
    }
}

static double dot(cl_kernel kernel, cl_mem parts, cl_mem a, cl_mem b) {
    float sums[PARTS];
    launch(kernel, (Range){{PARTS * GROUP}, {GROUP}}, "bbbi", parts, a, b, ROWS);
    read_buffer(parts, PARTS, sums);
    double sum = 0;
    for (int part = 0; part < PARTS; part++) sum += sums[part];
    return sum;
}

static void check(void) {
    double residual = 0, norm = 0;
    for (int row = 0; row < ROWS; row++) {
        double rest = right[row];
        for (int at = starts[row]; at < starts[row + 1]; at++) rest -= values[at] * solution[columns[at]];
        residual += rest * rest;
        norm += right[row] * right[row];
    }
    REQUIRE(sqrt(residual / norm) < ACCEPTED_RESIDUAL);
}

int main(int count, char **words) {
    open_program(count, words);
    make_system();
    cl_kernel multiply = kernel_named("multiply"), precondition = kernel_named("precondition"),
              dot_parts = kernel_named("dot_parts"), advance = kernel_named("advance"), turn = kernel_named("turn");
    cl_mem row_starts = new_buffer(ROWS + 1, starts), row_columns = new_buffer(starts[ROWS], columns),
           row_values = new_buffer(starts[ROWS], values), x = new_buffer(ROWS, solution), r = new_buffer(ROWS, right),
           p = new_buffer(ROWS, solution), q = new_buffer(ROWS, NULL), z = new_buffer(ROWS, NULL),
           parts = new_buffer(PARTS, NULL);
    Range rows = {{ROWS}};
    double first = 0, last = 0;
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        launch(precondition, rows, "bbbb", z, r, row_starts, row_values);
        double product = dot(dot_parts, parts, r, z);
        if (!iteration) first = last = product;
        if (product < first * TOLERANCE * TOLERANCE) break;
        launch(turn, rows, "bbf", p, z, product / last);
        launch(multiply, rows, "bbbbb", q, row_starts, row_columns, row_values, p);
        launch(advance, rows, "bbbbf", x, r, p, q, product / dot(dot_parts, parts, p, q));
        last = product;
    }
    read_buffer(x, ROWS, solution);
    check();
}
