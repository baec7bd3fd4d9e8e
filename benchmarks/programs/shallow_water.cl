/* A state is three planes: the depth, and the momentum along x and y. The outer cells mirror the walls. */
#define GRAVITY 9.81f

float3 load(global const float *state, int at, int side) {
    return (float3)(state[at], state[at + side * side], state[at + 2 * side * side]);
}

void store(global float *state, int at, int side, float3 value) {
    state[at] = value.x;
    state[at + side * side] = value.y;
    state[at + 2 * side * side] = value.z;
}

float3 flux(float3 u) { return (float3)(u.y, u.y * u.y / u.x + GRAVITY / 2 * u.x * u.x, u.y * u.z / u.x); }
float wave_speed(float3 u) { return fabs(u.y / u.x) + sqrt(GRAVITY * u.x); }

float3 rusanov(float3 before, float3 after) {
    return (flux(before) + flux(after) - fmax(wave_speed(before), wave_speed(after)) * (after - before)) / 2;
}

kernel void drop(global float *state, int side) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 offset = ((float2)(x, y) + 0.5f) / side - 0.4f;
    store(state, y * side + x, side, (float3)(1 + exp(-100 * dot(offset, offset)), 0, 0));
}

kernel void mirror(global float *state, int side) {
    int i = get_global_id(0) + 1, last = side - 1;
    store(state, i * side, side, load(state, i * side + 1, side) * (float3)(1, -1, 1));
    store(state, i * side + last, side, load(state, i * side + last - 1, side) * (float3)(1, -1, 1));
    store(state, i, side, load(state, side + i, side) * (float3)(1, 1, -1));
    store(state, last * side + i, side, load(state, (last - 1) * side + i, side) * (float3)(1, 1, -1));
}

kernel void find_fluxes(global float *along_x, global float *along_y, global const float *state, int side) {
    int at = get_global_id(1) * side + get_global_id(0);
    float3 here = load(state, at, side);
    store(along_x, at, side, rusanov(here, load(state, at + 1, side)));
    store(along_y, at, side, rusanov(here.xzy, load(state, at + side, side).xzy).xzy);
}

kernel void update(global float *state, global const float *along_x, global const float *along_y, int side, float step) {
    int at = (get_global_id(1) + 1) * side + get_global_id(0) + 1;
    float3 out = load(along_x, at, side) - load(along_x, at - 1, side);
    out += load(along_y, at, side) - load(along_y, at - side, side);
    store(state, at, side, load(state, at, side) - step * out);
}

kernel void fastest_in_row(global float *speeds, global const float *state, int side) {
    int y = get_global_id(0) + 1;
    float most = 0;
    for (int x = 1; x < side - 1; x++) {
        float3 u = load(state, y * side + x, side);
        most = fmax(most, fmax(wave_speed(u), wave_speed(u.xzy)));
    }
    speeds[y - 1] = most;
}
