kernel void matrix_vector(global float *y, global const float *a, global const float *x, int rows, int columns) {
    int row = get_global_id(0);
    if (row < rows) {
        float sum = 0;
        for (int j = 0; j < columns; j++) sum += a[row * columns + j] * x[j];
        y[row] = sum;
    }
}
