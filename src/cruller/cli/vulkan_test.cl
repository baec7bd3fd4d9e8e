// Each kernel tries something that Vulkan's drivers differ in. Each item has 16 words for its results.
#define TEST(name) kernel void name(global uint *all, global const uint *in)
#define ID get_global_linear_id()
#define OUT (all + 16 * ID)
#define X in[ID]
#define Y in[ID * 7 % 4096]
#define LONG upsample(X, Y)
#define GROUP (get_local_size(0) * get_local_size(1) * get_local_size(2))
#define PUT(...) { uint values[] = {__VA_ARGS__}; for (int at = 0; at < sizeof values / 4; at++) OUT[at] = values[at]; }

// A normal number with this many bits of exponent, so that few results overflow and none is subnormal.
float real(uint bits, int range) { return as_float(bits & 0x807fffff | (127 - (1 << range - 1) + (bits >> 23) % (1 << range)) << 23); }
uint bits(float x) { return isnan(x) ? 1 : as_uint(x); }
uint folded(ulong x) { return x ^ (x >> 32) * 3; }

TEST(ids) { PUT(get_local_linear_id(), get_group_id(0), get_group_id(1), get_group_id(2), GROUP, get_num_groups(0), get_work_dim()) }

TEST(integers) {
    int a = X, b = (short)Y | 1;
    long c = LONG;
    PUT(a / b, a % b, clz(X >> Y), ctz(X << Y), popcount(c), mul_hi(a, b), folded(mul_hi(c, c)), folded(c / b), folded(c % b),
        rotate(X, Y), add_sat((char)a, (char)b), (short)a >> (b & 15), folded(c >> b), sub_sat(a, (int)Y))
}

TEST(rounding) {
    float a = real(X, 6), b = real(Y, 6);
    PUT(bits(a + b), bits(a * b), bits(a / b), bits(sqrt(a)), bits(fma(a, b, -(a * b))), bits(fma(a, a, b)), bits(rint(a)),
        bits((int)X), bits(X), bits(LONG), bits((long)LONG), convert_int_sat(a), bits(fmod(a, b)), bits(a + 0x1p23f - 0x1p23f))
}

TEST(special_values) {
    float values[] = {0, -0.0f, INFINITY, -INFINITY, NAN, 1, -2, FLT_MAX}, a = values[X % 8], b = values[Y % 7];
    PUT(bits(a + b), bits(a * b), bits(a - a), bits(a * 0), bits(a + 0), bits(-a), bits(fmin(a, b) + 0), a < b, a != b, a == a,
        isunordered(a, b), bits(floor(a)), bits(b * b / b), bits(rsqrt(b * 0)))
}

TEST(near_maths) {
    float a = real(X, 3), b = fabs(real(Y, 3));
    PUT(bits(sin(a)), bits(cos(real(X, 6))), bits(tan(a)), bits(exp(a)), bits(log(b)), bits(pow(b, a)), bits(atan2(a, b)),
        bits(rsqrt(b)), bits(cbrt(a)), bits(tanh(a)), bits(erf(a)), bits(hypot(a, b)))
}

TEST(halves) {
    vstore_half(real(X, 5), 0, (global half *)OUT);
    vstore_half_rtz(real(Y, 5), 1, (global half *)OUT);
    OUT[1] = bits(vload_half(2 * ID + 1, (global const half *)in));
}

TEST(bytes_and_shorts) {
    local uchar shared[256];
    uchar own[19];
    int item = get_local_linear_id();
    shared[item] = X;
    for (int at = 0; at < 19; at++) own[at] = Y >> at;
    barrier(CLK_LOCAL_MEM_FENCE);
    ((global uchar *)all)[ID] = shared[GROUP - 1 - item] + own[X % 19];
    ((global ushort *)(all + 1024))[ID] = ((global const ushort *)in)[ID + 1] + as_uint(vload4(0, own + Y % 15));
}

constant char *constant WORDS[] = {"one", "three", "seventeen"};

TEST(pointers) {
    local uint shared[128];
    uint own[2] = {0, 0}, *choices[] = {own + 1, shared + get_local_linear_id(), OUT + 9}, *chosen = choices[X % 3];
    *chosen = Y;
    PUT(*chosen, own[1], to_local(chosen) != 0, to_global(chosen) != 0, WORDS[Y % 3][X % 3])
}

TEST(jumps) {
    uint x = X, turns = 0;
    if (x & 1) goto inside;
    for (; turns < 40; turns++) {
        for (int at = 0; at < (x & 7); at++)
            switch (x = x * 5 + at, x % 9) {
            case 0: goto end;
            case 1: continue;
            case 2: x ^= Y;
            case 3: goto inside;
            }
        x >>= 1;
    inside:
        x += turns;
    }
end:
    PUT(x, turns)
}

TEST(groups) {
    int item = get_local_linear_id();
    global uint *first = all + 16 * (ID - get_local_id(0));
    OUT[8] = X;
    barrier(CLK_GLOBAL_MEM_FENCE);
    uint count = popcount(sub_group_ballot(1).x) + popcount(sub_group_ballot(1).y);
    PUT(first[8], work_group_reduce_add(X), work_group_scan_inclusive_max(Y), work_group_broadcast(X, 0, 0, 0),
        count == get_sub_group_size(), sub_group_broadcast(item, 0) == item - get_sub_group_local_id())
}

TEST(atomics) {
    local uint sum;
    if (!get_local_linear_id()) sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&sum, X);
    atomic_max(all + 1, X), atomic_min((global int *)all + 2, Y), atomic_xor(all + 3, X);
    atomic_fetch_add_explicit((global atomic_float *)all + 4, (float)(X % 8), memory_order_relaxed);
#ifdef HAS_cl_khr_int64_base_atomics
    atom_add((global ulong *)all + 3, LONG);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    OUT[0] = sum;
}

#ifdef HAS_cl_khr_fp64
TEST(doubles) {
    double a = (long)LONG * 0x1p-60, b = Y * 0x1p-20 + 1;
    PUT(folded(as_ulong(a * b)), folded(as_ulong(a / b)), folded(as_ulong(sqrt(b))), folded(as_ulong(fma(a, b, -(a * b)))), bits(a))
#ifdef HAS_SUBNORMAL_DOUBLES
    OUT[8] = folded(as_ulong(as_double((ulong)X) * b));
#endif
}
#endif
