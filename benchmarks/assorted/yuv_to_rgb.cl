kernel void yuv_to_rgb(global uchar *rgb, global const uchar *frame, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    global const uchar *chroma = frame + width * height + y / 2 * width + (x & ~1);
    int luma = 298 * (frame[y * width + x] - 16) + 128, u = chroma[0] - 128, v = chroma[1] - 128;
    global uchar *pixel = rgb + 3 * (y * width + x);
    pixel[0] = clamp((luma + 409 * v) >> 8, 0, 255);
    pixel[1] = clamp((luma - 100 * u - 208 * v) >> 8, 0, 255);
    pixel[2] = clamp((luma + 516 * u) >> 8, 0, 255);
}
