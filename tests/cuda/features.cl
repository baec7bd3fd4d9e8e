// One kernel that needs each thing that the PTX target spells its own way.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { char tag; float4 scale; int table[5]; } Settings;

global int counter = 3;
constant int primes[] = {2, 3, 5, 7};
constant int *constant last_prime = primes + 3;

int where(int *p) { return to_local(p) ? 1 : to_global(p) ? 2 : to_private(p) ? 3 : 0; }

kernel void features(global int *out, global atomic_int *flag, local int *shared, Settings settings, double16 wide,
                     char3 narrow, half small, read_only image2d_t image, sampler_t sampler, constant float *weights) {
    local atomic_long total;
    int id = get_local_linear_id(), own = id, copy[5];
    if (id == 0) atomic_init(&total, 0);
    for (int i = 0; i < 5; i++) copy[i] = settings.table[(i + id) % 5];
    shared[id] = copy[out[0] % 5] + primes[id & 3] + *last_prime + counter++;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_max(&total, (long)sub_group_reduce_add(wide.s7) + work_group_scan_inclusive_add(narrow.z));
    int expected = atomic_load_explicit(flag, memory_order_acquire, memory_scope_device);
    atomic_compare_exchange_strong(flag, &expected, where(id & 1 ? shared : id & 2 ? (int *)out : &own));
    float4 pixel = read_imagef(image, sampler, (float2)(weights[id], sub_group_broadcast(small * small, 1)));
    out[get_global_linear_id()] = sub_group_any(pixel.x > 0) + pow(pixel.y, settings.scale.w) + sin(wide.s0);
    if (own == 99) printf("%s %d %v4f\n", "item", id, pixel);
}
