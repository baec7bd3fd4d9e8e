// general dimension=0 tiles=2x2 steps=share-subexpressions: IndexError: list index out of range
// launch: {"options": "-cl-std=CL2.0 -w", "size": [8, 4], "local": [8, 4], "offset": null, "descriptions": {"result": {"scalar": "uint", "count": 1, "edge": "end", "pattern": "noise", "salt": 2528, "range": [0, 32]}, "bins": {"local": 32}}, "checksums": {"result": 1154432731}}
#pragma OPENCL FP_CONTRACT OFF
kernel void random_kernel(global uint *result, local int *bins) {
    uint hash = 1u;
    ulong x = ((ulong)(((uint)get_global_id(0)) - ((uint)get_global_offset(0))));
    int y = ((int)(((uint)get_global_id(1)) - ((uint)get_global_offset(1))));
    uint linear = ((uint)((y * ((int)get_global_size(0))) + ((int)x)));
    uint lx = ((uint)get_local_id(0));
    int ly = ((int)get_local_id(1));
    ulong place = ((ulong)((ly * ((int)get_local_size(0))) + ((int)lx)));
    ulong items = 32UL;
    int v8 = 0;
    v8 = ((int)place);
    for (; (v8 < 8); v8 = ((int)items)) {
        bins[v8] = v8;
    }
    barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
    hash = ((uint)bins[(place % 8UL)]);
    barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
    result[linear] = hash;
    return;
}
