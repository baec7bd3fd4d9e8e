// options: -cl-std=CL2.0
#define I ((int)get_global_id(0))

global int counts[4];
global int *global first = counts + 1;
constant int short_row[2] = {1, 2}, long_row[3] = {3, 4, 5};
constant int *constant rows[2] = {short_row, long_row};

kernel void any_space(global int *out, local int *tile) {
    int own[2] = {1, 2};
    tile[get_local_id(0)] = 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    int *any = I % 3 == 0 ? (int *)own : I % 3 == 1 ? (int *)tile : (int *)counts;
    int sum = any[1];
    sum += any[4]; // expect: out-of-bounds
    int *kept[3] = {own, tile, counts};
    sum += kept[I % 3][1] ? 1 : 2;
    sum += kept[I % 3][16]; // expect: out-of-bounds
    out[I] = sum;
}

kernel void pointers_from_initializers(global int *out) {
    int sum = first[-1] + first[2] + rows[I % 2][1 + I % 2];
    sum += first[3]; // expect: out-of-bounds
    sum += rows[I % 2][2]; // expect: out-of-bounds
    out[I] = sum;
}
