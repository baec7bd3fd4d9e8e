// few-general width=2 tiles=items: the call was marked `tail`, and then handed a struct on the stack
// launch: {"options": "-cl-std=CL2.0 -w", "size": [100], "local": [100], "offset": null, "descriptions": {"given": {"bytes": "70000000bb182e17150ad4a683963ec9587a000000000000ea9d581f6f65b3a8"}, "result": {"scalar": "uint", "count": 1, "edge": "end", "pattern": "noise", "salt": 53336, "range": [0, 1]}, "twin": {"scalar": "float", "count": 1, "edge": "end", "pattern": "noise", "salt": 16455, "range": [0, 100]}}, "checksums": {"result": 2408821838, "twin": 1315231444}}
#pragma OPENCL FP_CONTRACT OFF
typedef struct { uchar tag; uint words[3]; ushort part; ulong wide; } Record;
kernel void random_kernel(Record given, global uint *result, global float *restrict twin) {
    uint x = (((uint)get_global_id(0)) - ((uint)get_global_offset(0)));
    int linear = ((int)x);
    twin[linear] = ((0.0f) + ((float)given.part));
    return;
}
