// A fourth-order finite-difference step. Each item marches along z; a tile with a halo holds the current plane.
#define TILE 16
kernel void wave(global float *next, global const float *field, int n, int depth) {
    local float tile[TILE + 4][TILE + 4];
    int lx = get_local_id(0), ly = get_local_id(1), tx = lx + 2, ty = ly + 2, pitch = n + 4, plane = pitch * pitch;
    int x = get_global_id(0), y = get_global_id(1), i = (y + 2) * pitch + x + 2;
    float behind2, behind1 = field[i], here = field[i + plane], ahead1 = field[i + 2 * plane], ahead2 = field[i + 3 * plane];
    i += 2 * plane;
    for (int z = 0; z < depth; z++, i += plane) {
        behind2 = behind1; behind1 = here; here = ahead1; ahead1 = ahead2; ahead2 = field[i + 2 * plane];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (ly < 2) {
            tile[ly][tx] = field[i - 2 * pitch];
            tile[ly + TILE + 2][tx] = field[i + TILE * pitch];
        }
        if (lx < 2) {
            tile[ty][lx] = field[i - 2];
            tile[ty][lx + TILE + 2] = field[i + TILE];
        }
        tile[ty][tx] = here;
        barrier(CLK_LOCAL_MEM_FENCE);
        float near = behind1 + ahead1 + tile[ty - 1][tx] + tile[ty + 1][tx] + tile[ty][tx - 1] + tile[ty][tx + 1];
        float far = behind2 + ahead2 + tile[ty - 2][tx] + tile[ty + 2][tx] + tile[ty][tx - 2] + tile[ty][tx + 2];
        next[(z * n + y) * n + x] = 0.25f * here + 0.15f * near - 0.025f * far;
    }
}
