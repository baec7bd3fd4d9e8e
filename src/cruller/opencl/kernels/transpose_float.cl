// Run it over at least (rows, columns) of the source. Both matrices are dense and row-major.
kernel void transpose_float(global const float *source, global float *target, uint rows, uint columns) {
    size_t row = get_global_id(0), column = get_global_id(1);
    if (row < rows && column < columns) target[column * rows + row] = source[row * columns + column];
}
