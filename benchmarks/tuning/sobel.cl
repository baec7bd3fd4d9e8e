kernel void sobel(global uchar *edges, global const uchar *grey, uint width, uint height) {
    uint x = get_global_id(0), y = get_global_id(1), i = y * width + x;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) {
        edges[i] = 0;
        return;
    }
    int gx = grey[i - width + 1] + 2 * grey[i + 1] + grey[i + width + 1]
           - grey[i - width - 1] - 2 * grey[i - 1] - grey[i + width - 1];
    int gy = grey[i + width - 1] + 2 * grey[i + width] + grey[i + width + 1]
           - grey[i - width - 1] - 2 * grey[i - width] - grey[i - width + 1];
    edges[i] = min((abs(gx) + abs(gy)) / 4, 255u);
}
