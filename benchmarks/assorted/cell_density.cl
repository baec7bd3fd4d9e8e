// Smoothed-particle density, over particles that are sorted by grid cell.
kernel void cell_density(global float *density, global const float2 *position, global const uint *cell_start,
                         int cells, uint count) {
    uint i = get_global_id(0);
    if (i >= count) return;
    float2 own = position[i];
    int2 cell = convert_int2(own);
    float sum = 0;
    for (int y = max(cell.y - 1, 0); y <= min(cell.y + 1, cells - 1); y++)
        for (int x = max(cell.x - 1, 0); x <= min(cell.x + 1, cells - 1); x++)
            for (uint j = cell_start[y * cells + x]; j < cell_start[y * cells + x + 1]; j++) {
                float2 d = position[j] - own;
                float gap = 1 - dot(d, d);
                if (gap > 0) sum += gap * gap * gap;
            }
    density[i] = sum;
}
