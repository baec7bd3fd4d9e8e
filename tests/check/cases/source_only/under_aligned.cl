// A type may be less aligned on purpose.
#define I get_global_id(0)
#define L get_local_id(0)
typedef int __attribute__((aligned(1))) LooseInt;

kernel void clean_loose_type(global int *out) {
    char own[32] = {0};
    out[I] = *(LooseInt *)(own + 1 + L % 4) + *(global LooseInt *)((global char *)out + 4 * I);
}

kernel void plain_type_beside_it(global int *out) {
    if (I == 0) *(global int *)((global char *)out + 1 + L) = 1; // expect: misaligned
}
