// What the spelling of an access demands: that it stays in its row, and is aligned as its type is.
#define I get_global_id(0)
#define L get_local_id(0)
typedef struct __attribute__((packed)) { char tag; int value; } Packed;
constant int table[3][2] = {{1, 2}, {3, 4}, {5, 6}};

int sum(const int *values, int count) {
    int total = 0;
    for (int i = 0; i < count; i++) total += values[i];
    return total;
}

kernel void rows(global int *out, int n) {
    local int tile[5][4];
    int own[2][3][2] = {0};
    tile[L / 4][L % 4] = I;
    if (L < 4) tile[4][L] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[I] = tile[L / 4][L % 4 + 1]; // expect: out-of-bounds
    out[I] = tile[0][n / 16]; // expect: out-of-bounds
    own[0][L % 4][0] = 1; // expect: out-of-bounds
    out[I] = own[1][1][L % 2 - 1]; // expect: out-of-bounds
    out[I] = table[1][L % 3]; // expect: out-of-bounds
    out[I] = ((global int(*)[4])out)[I / 4][I % 4 + (I == 3)]; // expect: out-of-bounds
}

kernel void clean_flat_views(global int *out) {
    local int tile[4][4];
    int own[2][3] = {{1, 2, 3}, {4, 5, 6}};
    (&tile[0][0])[L] = sum(own[0], 6) + sum(&own[0][1], 5) + *(own[0] + L % 6);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[I] = ((local int *)tile)[15 - L] + vload4(L % 4, tile[0]).y;
}

kernel void alignment(global int *out) {
    local char bytes[128];
    char own[32] = {0};
    float four[8] = {0};
    *(local int *)(bytes + 8 * L + 1) = 1; // expect: misaligned
    out[I] = *(int *)(own + L % 2); // expect: misaligned
    out[I] = *(short *)(own + 3); // expect: misaligned
    out[I] = (*(float4 *)(four + L % 4)).x; // expect: misaligned
}

kernel void clean_alignment(global int *out) {
    char own[32] = {0};
    float four[8] = {0};
    Packed packed[3] = {0};
    out[I] = *(int *)(own + L % 2 * 4) + vload4(0, four + L % 4).x + (*(float4 *)(four + 4)).y;
    out[I] += packed[L % 3].value + ((Packed *)own)[L % 3].value;
}
