constant int WEIGHTS[7] = {1, 6, 15, 20, 15, 6, 1};

int pixel(global const int *image, int x, int y, int width, int height) {
    return image[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}

kernel void shrink_to_grey(global int *grey, global const uchar4 *frame, int frame_width, int factor) {
    int x = get_global_id(0), y = get_global_id(1);
    int4 colour = convert_int4(frame[y * factor * frame_width + x * factor]);
    grey[y * get_global_size(0) + x] = (77 * colour.x + 150 * colour.y + 29 * colour.z) >> 8;
}

kernel void blur(global int *out, global const int *in, int width, int height, int dx, int dy) {
    int x = get_global_id(0), y = get_global_id(1), sum = 0;
    for (int i = -3; i <= 3; i++) sum += WEIGHTS[i + 3] * pixel(in, x + i * dx, y + i * dy, width, height);
    out[y * width + x] = sum >> 6;
}

/* Twice the gradient's strength, plus 1 if it is nearer to vertical. */
kernel void gradient(global int *out, global const int *in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1), along_x = 0, along_y = 0;
    for (int i = -1; i <= 1; i++) {
        int weight = i ? 1 : 2;
        along_x += weight * (pixel(in, x + 1, y + i, width, height) - pixel(in, x - 1, y + i, width, height));
        along_y += weight * (pixel(in, x + i, y + 1, width, height) - pixel(in, x + i, y - 1, width, height));
    }
    out[y * width + x] = 2 * (abs(along_x) + abs(along_y)) + (abs(along_y) > abs(along_x));
}

kernel void keep_ridges(global int *edges, global const int *gradients, int width, int height, int threshold) {
    int x = get_global_id(0), y = get_global_id(1), own = gradients[y * width + x], dy = own & 1, dx = 1 - dy;
    edges[y * width + x] = own / 2 > threshold && own / 2 > pixel(gradients, x - dx, y - dy, width, height) / 2 &&
                           own / 2 >= pixel(gradients, x + dx, y + dy, width, height) / 2;
}

/* The count of edge pixels, and the sums of their coordinates. */
kernel void add_moments(global int *moments, global const int *edges, int width) {
    int x = get_global_id(0), y = get_global_id(1);
    if (!edges[y * width + x]) return;
    atomic_inc(moments);
    atomic_add(moments + 1, x);
    atomic_add(moments + 2, y);
}
