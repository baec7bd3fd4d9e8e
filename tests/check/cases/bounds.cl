#define I ((int)get_global_id(0))
#define L ((int)get_local_id(0))

constant int primes[4] = {2, 3, 5, 7};
typedef struct { int first[2]; int count; int last[3]; int other[2]; } Record;

int element(global const int *from, int index) {
    return from[index]; // expect: out-of-bounds
}

kernel void global_memory(global int *out, global const int *in, constant int *table) {
    int sum = in[I + 1]; // expect: out-of-bounds
    sum += in[I - 1]; // expect: out-of-bounds
    sum += in[I + (1L << 40)]; // expect: out-of-bounds
    sum += table[I * 2]; // expect: out-of-bounds
    sum += primes[I % 5]; // expect: out-of-bounds
    sum += element(in, I + 64);
    out[I + 1] = sum; // expect: out-of-bounds
}

kernel void inside_another_buffer(global int *out, global int *in) {
    out[I] = out[(in - out) + I]; // expect: out-of-bounds
}

kernel void sub_buffer(global int *whole, global int *upperhalf) {
    if (I == 0) upperhalf[-1] = 1; // expect: out-of-bounds
    if (I == 1) whole[40] = upperhalf[31];
}

kernel void local_and_private_memory(global int *out, local int *given, Record record) {
    local int own[16];
    int array[4] = {1, 2, 3, I};
    own[L + 1] = 1; // expect: out-of-bounds
    given[L - 1] = 2; // expect: out-of-bounds
    int sum = array[I % 5]; // expect: out-of-bounds
    int pair[2] = {I, 1}, two = 2;
    sum += pair[two]; // expect: out-of-bounds
    sum += *(long *)&two; // expect: out-of-bounds
    sum += record.first[I % 3]; // expect: out-of-bounds (source)
    sum += record.last[I % 4]; // expect: out-of-bounds
    out[I] = sum;
}

kernel void builtins(global float *out, global float4 *vectors, global int *counters, global Record *records) {
    float4 sum = vload4(I, out); // expect: out-of-bounds
    vstore_half(1.0f, 256 + I, (global half *)out); // expect: out-of-bounds
    atomic_inc(&counters[I + 1]); // expect: out-of-bounds
    sum += fract(sum, vectors + 64); // expect: out-of-bounds
    vectors[I] = sum;
    records[I + 64] = records[I]; // expect: out-of-bounds
}

kernel void asynchronous_copy(global int *in, local int *tile) {
    event_t copied = async_work_group_copy(tile, in, 17, 0); // expect: out-of-bounds
    wait_group_events(1, &copied);
    copied = async_work_group_strided_copy(tile, in, 16, 5, 0); // expect: out-of-bounds
    wait_group_events(1, &copied);
}

kernel void through_selects_and_memory(global int *out, global int *small, global int4 *large) {
    global int *either = I % 2 ? small : (global int *)large;
    int sum = either[I % 2 ? 63 : 255];
    sum += either[64]; // expect: out-of-bounds
    global int *kept[3] = {small, (global int *)large, small + (out - small)};
    sum += kept[I % 2][I % 2 ? 255 : 63];
    sum += kept[I % 2][64]; // expect: out-of-bounds
    sum += *kept[I % 2 + 1]; // expect: out-of-bounds
    sum += *(global int *)((ulong)small + 256); // expect: out-of-bounds
    int a[2] = {1, 2}, b[3] = {3, 4, 5}, *own[2] = {a, b};
    sum += own[I % 2][1 + I % 2];
    sum += own[I % 2][2]; // expect: out-of-bounds
    out[I] = sum;
}

kernel void other_kinds(global int *null_in, global int *readonly, global int *writeonly, global char *bytes) {
    int sum = null_in[I]; // expect: null-pointer
    global int *maybe = I ? readonly : 0;
    sum += *maybe; // expect: null-pointer
    readonly[I] = 1; // expect: access-mode
    sum += writeonly[I]; // expect: access-mode
    sum += *(global int *)(bytes + I % 8); // expect: misaligned
    writeonly[I] = sum;
}

kernel void images(global float4 *out, read_only image2d_t in, write_only image2d_t written) {
    const sampler_t clamped = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST, unclamped = CLK_FILTER_NEAREST;
    float4 sum = read_imagef(in, clamped, (int2)(I + 9, -1)) + read_imagef(in, unclamped, (float2)(I + 0.5f, 3.5f));
    sum += read_imagef(in, (int2)(I + 1, 0)); // expect: out-of-bounds
    sum += read_imagef(in, unclamped, (float2)(I, -0.5f)); // expect: out-of-bounds
    write_imagef(written, (int2)(I, 3), sum);
    write_imagef(written, (int2)(I, 4), sum); // expect: out-of-bounds
}

kernel void division(global int *out, global const int *in, global int4 *vectors, global float *reals) {
    int sum = 100 / in[I]; // expect: division-by-zero
    sum += (I % vectors[I]).w; // expect: division-by-zero
    out[I] = sum + (in[I] ? 100 / in[I] : 0);
    reals[I] = 1 / reals[I];
}

kernel void clean(global int *out, global int *in, global int *null_unused, global float4 *writeonly, global float *x) {
    global int *away = in + 1000000, *before = in - 1, *kept[2] = {away, in + 64};
    int sum = away[I - 1000000] + before[I + 1] + kept[I % 2][I % 2 ? -1 : -1000000];
    for (global int *each = in; each < in + 64; each++) sum += *each;
    sum += *(global int *)(((ulong)(in + I) + 3) & ~3ul);
    int grid[2][2] = {{1, 2}, {3, 4}};
    out[I] = sum + (&grid[0][0])[I % 4] + (null_unused ? *null_unused : 0) + vload3(0, x + 61).z;
    writeonly[I].x = 1;
    writeonly[I].yw = 2;
    writeonly[I].wzyx = (float4)(1, 2, 3, 4);
}

kernel void vector_subscripts(global float *out, global float4 *vectors) {
    float4 own = vectors[I];
    vectors[I][I % 4] = own[I % 4];
    vectors[I][I % 5] = 1; // expect: out-of-bounds
    out[I] = own[I % 5]; // expect: out-of-bounds
}

kernel void constant_divisors(global int *out, global uchar4 *vectors) {
    out[I] = I / 4 + I % 0; // expect: division-by-zero
    vectors[I] /= (uchar4)(1, 2, 0, 3); // expect: division-by-zero
}

kernel void volumes(global float4 *out, read_only image3d_t volume, read_only image2d_array_t layers) {
    int4 place;
    place.xyz = (int3)(I, 3, 1);
    out[I] = read_imagef(volume, place) + read_imagef(layers, place);
    out[I] += read_imagef(volume, place + (int4)(0, 0, 1, 0)); // expect: out-of-bounds
    out[I] += read_imagef(layers, place + (int4)(0, 0, 1, 0)); // expect: out-of-bounds
}

// The kernel reads outside `out` if the checker has changed a result.
#define CHANGE_X(p) { float4 old = *(p); (p)->y = -1; old.x = 1; *(p) = old; }
typedef struct { int count; float data[1]; } __attribute__((aligned(16))) OpenEnded;

kernel void unchanged_results(global int *out, global float4 *vectors, global Record *records, global OpenEnded *open) {
    global float4 *own = vectors + I;
    CHANGE_X(own)
    int sum = out[own->y == -1 ? 64 : I];
    Record skipped = records[64]; // expect: out-of-bounds
    if (skipped.last[I % 3]) sum += out[64];
    out[I] = sum + open->data[I];
}
