kernel void advance(global uint *state, uint step) { state[get_global_id(0)] += step; }
