/* The platform named Cruller CUDA.
 *
 * Loaders count every platform's devices while they list it, and a process that has started CUDA cannot use it after
 * a fork. So GPUs are counted by their device files, and CUDA starts only when something more is asked of one.
 */
#include "devices/cuda/cuda_platform.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/affinity.h"
#include "core/vendor.h"
#include "devices/cuda/discovery.h"
#include "devices/cuda/gpu.h"

enum { MAX_GPUS = 64, OLDEST_CAPABILITY = 70, CACHE_LINE_BYTES = 128, PCI_FUNCTIONS = 8 };
/* Of a block's shared memory, for the builtins and for the padding between local arguments. */
enum { RESERVED_SHARED_BYTES = 2048 };

static Gpu *gpus;
static cl_device_id handles[MAX_GPUS];

static void count_gpus(void) {
    size_t count = MIN(count_usable_gpus(), (size_t)MAX_GPUS);
    if (!count || !(gpus = calloc(count, sizeof *gpus))) return;
    for (size_t index = 0; index < count; index++) {
        Gpu *gpu = &gpus[index];
        gpu->device = (struct _cl_device_id){.object = permanent_object(TAG_DEVICE),
                                             .platform = &cuda_platform,
                                             .type = CL_DEVICE_TYPE_GPU,
                                             .target = gpu->target,
                                             .sub_group_size = WARP_SIZE,
                                             .execution_capabilities = CL_EXEC_KERNEL,
                                             .description = &gpu->description};
        gpu->description = (DeviceDescription){.name = "GPU",
                                               .vendor = "NVIDIA Corporation",
                                               .vendor_id = PCI_VENDOR_NVIDIA,
                                               .cache_line_bytes = CACHE_LINE_BYTES,
                                               .has_fma = true,
                                               .nvidia = &gpu->nvidia};
        handles[index] = &gpu->device;
    }
    cuda_platform.device_count = count;
}

static int attribute(const Gpu *gpu, int name) {
    int value = 0;
    cuda.cuDeviceGetAttribute(&value, name, gpu->handle);
    return value;
}

static NvidiaDescription describe_card(const Gpu *gpu, int ordinal) {
    return (NvidiaDescription){
        .major = attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
        .minor = attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        .ordinal = ordinal,
        .registers_per_block = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
        .copy_engines = attribute(gpu, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT),
        .has_timeout = attribute(gpu, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT),
        .is_integrated = attribute(gpu, CU_DEVICE_ATTRIBUTE_INTEGRATED),
        .pci_domain = attribute(gpu, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
        .pci_bus = attribute(gpu, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
        .pci_slot = attribute(gpu, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID) * PCI_FUNCTIONS,
    };
}

/* Returns why the GPU cannot be used, or NULL. */
static const char *describe(Gpu *gpu, int ordinal) {
    cl_device_id device = &gpu->device;
    DeviceDescription *description = &gpu->description;
    if (cuda.cuDeviceGet(&gpu->handle, ordinal)) return "CUDA does not offer this GPU to the process";
    if (cuda.cuDeviceGetName(gpu->name, sizeof gpu->name, gpu->handle) == CUDA_SUCCESS) description->name = gpu->name;
    cuda.cuDeviceGetUuid(description->uuid, gpu->handle);
    cuda.cuDeviceTotalMem(&description->memory_bytes, gpu->handle);
    description->cache_bytes = attribute(gpu, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    description->megahertz = attribute(gpu, CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000;
    description->corrects_errors = attribute(gpu, CU_DEVICE_ATTRIBUTE_ECC_ENABLED);
    device->compute_units = attribute(gpu, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    device->max_group_size = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    device->max_allocation = description->memory_bytes / 2 & -(uint64_t)BUFFER_ALIGNMENT;
    for (int dimension = 0; dimension < 3; dimension++) {
        device->max_item_sizes[dimension] = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + dimension);
        gpu->max_grid[dimension] = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + dimension);
    }
    gpu->max_pitch = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_PITCH);
    gpu->max_shared_bytes = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    device->local_bytes = MAX(gpu->max_shared_bytes - RESERVED_SHARED_BYTES, 0);
    gpu->launches_together = attribute(gpu, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
    gpu->manages_memory = attribute(gpu, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
    device->shares_atomics_on_host = attribute(gpu, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED);
    device->svm_capabilities = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER |
                               (gpu->manages_memory ? CL_DEVICE_SVM_ATOMICS : 0);
    gpu->nvidia = describe_card(gpu, ordinal);
    int capability = 10 * gpu->nvidia.major + gpu->nvidia.minor;
    snprintf(gpu->target, sizeof gpu->target, "cuda sm_%d sms_%u", capability, device->compute_units);
    return capability < OLDEST_CAPABILITY ? "this GPU is too old: Cruller needs compute capability 7.0" : NULL;
}

static void describe_all(void) {
    process_affinity(); /* for the first time while no lock is held */
    const char *failure = cuda_start();
    for (cl_uint index = 0; index < cuda_platform.device_count; index++) {
        const char *obstacle = gpus[index].description.obstacle = failure ? failure : describe(&gpus[index], index);
        if (obstacle) log_message("GPU %u is not available: %s", index, obstacle);
    }
}

static void find_devices(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_gpus);
}

static void describe_devices(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_all);
}

struct _cl_platform_id cuda_platform = {
    .name = "Cruller CUDA",
    .kind = DEVICE_KIND_CUDA,
    .backend = &cuda_backend,
    .find_devices = find_devices,
    .describe_devices = describe_devices,
    .devices = handles,
};
