// One step of a D2Q9 fluid on a torus, with a plane of cells for each direction.
constant int step_x[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, step_y[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constant int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
constant float share[9] = {4 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 36.f, 1 / 36.f, 1 / 36.f, 1 / 36.f};

kernel void lattice_boltzmann(global float *next, global const float *cells, global const uchar *solid,
                              int nx, int ny, float omega) {
    int x = get_global_id(0), y = get_global_id(1), here = y * nx + x;
    float f[9], density = 0, ux = 0, uy = 0;
    for (int k = 0; k < 9; k++) {
        f[k] = cells[k * nx * ny + (y - step_y[k] + ny) % ny * nx + (x - step_x[k] + nx) % nx];
        density += f[k];
        ux += step_x[k] * f[k];
        uy += step_y[k] * f[k];
    }
    if (solid[here]) {
        for (int k = 0; k < 9; k++) next[k * nx * ny + here] = f[opposite[k]];
        return;
    }
    ux /= density;
    uy /= density;
    for (int k = 0; k < 9; k++) {
        float along = 3 * (step_x[k] * ux + step_y[k] * uy);
        float rest = share[k] * density * (1 + along + 0.5f * along * along - 1.5f * (ux * ux + uy * uy));
        next[k * nx * ny + here] = f[k] + omega * (rest - f[k]);
    }
}
