// Run it over at least (columns, rows) of the product. All three matrices are dense and row-major.
kernel void matrix_product_float(global const float *left, global const float *right, global float *product,
                                 uint rows, uint inner, uint columns) {
    size_t column = get_global_id(0), row = get_global_id(1);
    if (row >= rows || column >= columns) return;
    float sum = 0;
    for (size_t k = 0; k < inner; k++) sum += left[row * inner + k] * right[k * columns + column];
    product[row * columns + column] = sum;
}
