kernel void life(global uchar *next, global const uchar *board, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1), around = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            int column = x + dx, row = y + dy;
            if (column < 0) column = width - 1; else if (column == width) column = 0;
            if (row < 0) row = height - 1; else if (row == height) row = 0;
            if (dx || dy) around += board[row * width + column];
        }
    next[y * width + x] = around == 3 || (around == 2 && board[y * width + x]);
}
