/* The platform named Cruller, and its one device. */
#include "devices/cpu/cpu_platform.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/checker.h"
#include "core/machine.h"
#include "devices/cpu/cpu.h"

enum { LOCAL_BYTES = 1 << 20, LEAST_MAX_ALLOCATION = 32 << 20 };

static DeviceDescription description;

static struct _cl_device_id device = {
    .platform = &cpu_platform,
    .type = CL_DEVICE_TYPE_CPU,
    .sub_group_size = CPU_SUB_GROUP_SIZE,
    .max_group_size = MAX_GROUP_SIZE,
    .max_item_sizes = {MAX_GROUP_SIZE, MAX_GROUP_SIZE, MAX_GROUP_SIZE},
    .local_bytes = LOCAL_BYTES,
    .svm_capabilities = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER |
                        CL_DEVICE_SVM_FINE_GRAIN_SYSTEM | CL_DEVICE_SVM_ATOMICS,
    .shares_atomics_on_host = true,
    .execution_capabilities = CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL,
    .description = &description,
};

static void describe(void) {
    const Machine *host = machine();
    device.object = permanent_object(TAG_DEVICE);
    device.poses_as_gpu = strcmp(getenv(AS_GPU_SETTING) ?: "", "1") == 0;
    device.target = cpu_target();
    device.compute_units = host->threads;
    device.max_allocation = MAX(host->memory_bytes / 2, (uint64_t)LEAST_MAX_ALLOCATION) & -(uint64_t)BUFFER_ALIGNMENT;
    description = (DeviceDescription){
        .name = host->name,
        .vendor_id = host->vendor_id,
        .memory_bytes = host->memory_bytes,
        .cache_bytes = host->cache_bytes,
        .cache_line_bytes = host->cache_line_bytes,
        .megahertz = host->megahertz,
        .vector_bytes = cpu_has("avx512f") ? 64
                        : cpu_has("avx2")  ? 32
                                           : 16,
        .has_fma = cpu_has("fma") || cpu_has("aarch64"),
    };
    /* The same in every process on a machine, and nothing that identifies the machine. */
    for (size_t index = 0; host->name[index]; index++)
        description.uuid[index % CL_UUID_SIZE] = description.uuid[index % CL_UUID_SIZE] * 31 + host->name[index];
}

static void find_devices(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe);
}

struct _cl_platform_id cpu_platform = {
    .name = "Cruller",
    .backend = &cpu_backend,
    .find_devices = find_devices,
    .devices = (cl_device_id[]){&device},
    .device_count = 1,
};
