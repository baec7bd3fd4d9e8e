#define CUTOFF 2.5f
#define REACH 2.9f /* of the lists, which serve for several steps */
#define CELL_ROOM 64
#define LIST_ROOM 128

float3 nearest_image(float3 offset, float box) { return offset - box * rint(offset / box); }
int3 cell_of(float4 place, float box, int cells) { return convert_int3(floor(place.xyz / box * cells)); }

int cell_index(int3 cell, int cells) {
    cell = (cell % cells + cells) % cells;
    return (cell.z * cells + cell.y) * cells + cell.x;
}

kernel void fill_cells(global int *counts, global int *members, global const float4 *places, float box, int cells) {
    int atom = get_global_id(0), cell = cell_index(cell_of(places[atom], box, cells), cells);
    int slot = atomic_inc(counts + cell);
    if (slot < CELL_ROOM) members[cell * CELL_ROOM + slot] = atom;
}

kernel void list_neighbours(global int *lengths, global int *lists, global const int *counts,
                            global const int *members, global const float4 *places, float box, int cells) {
    int atom = get_global_id(0), atoms = get_global_size(0), length = 0;
    int3 home = cell_of(places[atom], box, cells);
    for (int near = 0; near < 27; near++) {
        int cell = cell_index(home + (int3)(near % 3, near / 3 % 3, near / 9) - 1, cells);
        for (int slot = 0; slot < min(counts[cell], CELL_ROOM); slot++) {
            int other = members[cell * CELL_ROOM + slot];
            float3 offset = nearest_image(places[atom].xyz - places[other].xyz, box);
            if (other != atom && dot(offset, offset) < REACH * REACH && length < LIST_ROOM)
                lists[length++ * atoms + atom] = other;
        }
    }
    lengths[atom] = length;
}

/* The fourth component is the atom's potential energy. */
kernel void find_forces(global float4 *forces, global const int *lengths, global const int *lists,
                        global const float4 *places, float box) {
    int atom = get_global_id(0), atoms = get_global_size(0);
    float at_cutoff = pown(CUTOFF, -12) - pown(CUTOFF, -6);
    float4 sum = 0;
    for (int i = 0; i < lengths[atom]; i++) {
        float3 offset = nearest_image(places[atom].xyz - places[lists[i * atoms + atom]].xyz, box);
        float square = dot(offset, offset);
        if (square >= CUTOFF * CUTOFF) continue;
        float sixth = 1 / (square * square * square);
        sum += (float4)(offset * 24 * sixth * (2 * sixth - 1) / square, 2 * (sixth * (sixth - 1) - at_cutoff));
    }
    forces[atom] = sum;
}

kernel void move(global float4 *values, global const float4 *rates, float time) {
    int atom = get_global_id(0);
    values[atom].xyz += time * rates[atom].xyz;
}

kernel void find_energies(global float2 *energies, global const float4 *speeds, global const float4 *forces) {
    int atom = get_global_id(0);
    energies[atom] = (float2)(dot(speeds[atom].xyz, speeds[atom].xyz) / 2, forces[atom].w);
}
