/* Loads PTX, shapes groups, and launches. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "devices/cuda/gpu.h"

enum { GROUPS_PER_MULTIPROCESSOR = 2 };

typedef struct {
    Gpu *gpu;
    CUmodule module;
    CUfunction function;
    int static_bytes; /* the builtins' shared memory */
} Executable;

/* The builtins' shared memory, and the padding between local arguments, come on top of what the device offers. */
static CUresult allow_more_shared_memory(const Executable *loaded) {
    return cuda.cuFuncSetAttribute(loaded->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                   loaded->gpu->max_shared_bytes - loaded->static_bytes);
}

static CUresult load_module(Executable *loaded, const char *ptx, char *log, size_t log_size) {
    int options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)log_size};
    CUDA_TRY(cuda.cuModuleLoadDataEx(&loaded->module, ptx, COUNT(options), options, values));
    CUDA_TRY(cuda.cuModuleGetFunction(&loaded->function, loaded->module, ENTRY_SYMBOL));
    CUDA_TRY(cuda.cuFuncGetAttribute(&loaded->static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, loaded->function));
    return loaded->static_bytes ? allow_more_shared_memory(loaded) : CUDA_SUCCESS;
}

cl_int gpu_load(cl_context context, cl_device_id device, const CompiledCode *code, const char *kernel,
                void **executable) {
    Executable *loaded = calloc(1, sizeof *loaded);
    REQUIRE_ALLOCATED(loaded);
    char log[1024] = "", action[1536];
    gpu_enter(loaded->gpu = gpu_of(device));
    CUresult result = load_module(loaded, code->image.data, log, sizeof log);
    gpu_leave();
    if (result == CUDA_SUCCESS) return *executable = loaded, CL_SUCCESS;
    gpu_unload(context, loaded);
    snprintf(action, sizeof action, *log ? "loading kernel '%.256s' (%s)" : "loading kernel '%.256s'%s", kernel, log);
    return cuda_failure(context, result, action);
}

void gpu_unload(cl_context context, void *executable) {
    Executable *loaded = executable;
    gpu_enter(loaded->gpu);
    if (loaded->module) cuda.cuModuleUnload(loaded->module);
    gpu_leave();
    free(loaded);
}

/* The largest divisor up to `limit`; one that makes whole warps is worth twice its size. */
static uint64_t best_divisor(uint64_t size, uint64_t limit) {
    uint64_t best = MIN(size, limit);
    while (size % best) best--;
    for (uint64_t warps = limit / WARP_SIZE * WARP_SIZE; warps * 2 > best; warps -= WARP_SIZE)
        if (size % warps == 0) return warps;
    return best;
}

/* Groups are large, unless that would leave multiprocessors without one. */
static void shape_group(cl_device_id device, const uint64_t size[3], bool is_ragged, uint64_t group[3]) {
    double share = (double)size[0] * size[1] * size[2] / (GROUPS_PER_MULTIPROCESSOR * device->compute_units);
    uint64_t room = GPU_GROUPLESS_THREADS;
    while (room > WARP_SIZE && room > share) room /= 2;
    for (int dimension = 0; dimension < 3; dimension++) {
        uint64_t limit = MIN(room, (uint64_t)device->max_item_sizes[dimension]), length = MAX(size[dimension], 1ul);
        if (dimension == 0 && size[1] >= room / WARP_SIZE) limit = MIN(limit, 2ul * WARP_SIZE);
        group[dimension] = dimension == 0 && is_ragged ? MIN(length, limit) : best_divisor(length, limit);
        room /= group[dimension];
    }
}

void gpu_choose_local_size(cl_device_id device, const CodeInfo *info, bool divides, uint64_t estimate, Launch *launch) {
    bool is_ragged = !divides && info->flags & CODE_FLAG_GROUPLESS;
    if (launch->local_size[0] == 0) shape_group(device, launch->global_size, is_ragged, launch->local_size);
}

typedef struct {
    const Gpu *gpu;
    CUfunction function;
    void **parameters;
    uint64_t threads[3], group[3];
    GridPart part;
    CudaLaunch config;
} Grid;

/* Launches the dimensions from this one down, in as few parts as the hardware allows. */
static CUresult launch_parts(Grid *grid, int dimension) {
    if (dimension < 0) return cuda.cuLaunchKernelEx(&grid->config, grid->function, grid->parameters, NULL);
    uint64_t threads = grid->threads[dimension], group = grid->group[dimension];
    for (uint64_t first = 0, first_group = 0; first < threads;) {
        uint64_t block = MIN(group, threads - first);
        uint64_t count = MIN((threads - first) / block, grid->gpu->max_grid[dimension]);
        grid->part.first_thread[dimension] = first, grid->part.first_group[dimension] = first_group;
        grid->config.block[dimension] = block, grid->config.grid[dimension] = count;
        CUDA_TRY(launch_parts(grid, dimension - 1));
        first += block * count, first_group += count;
    }
    return CUDA_SUCCESS;
}

/* The application's shape stays if it fills warps, since it may have been chosen for the cache. */
static void regroup(Grid *grid, cl_device_id device, const CodeInfo *info) {
    uint64_t items = grid->group[0] * grid->group[1] * grid->group[2];
    bool keeps_shape = items % WARP_SIZE == 0 && items >= 2 * WARP_SIZE && items <= GPU_GROUPLESS_THREADS;
    for (int dimension = 0; dimension < 3; dimension++) {
        grid->threads[dimension] /= info->step[dimension];
        keeps_shape &= dimension == 0 || grid->threads[dimension] % grid->group[dimension] == 0;
    }
    if (!keeps_shape) shape_group(device, grid->threads, true, grid->group);
    grid->threads[0] = round_up(grid->threads[0], grid->group[0]);
}

CUresult issue_launch(Gpu *gpu, CUstream stream, LaunchCommand *command, bool follows_kernel, Signal *signal) {
    static const CudaLaunchAttribute overlap = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    const LoadedCode *code = command->code;
    Launch *launch = &command->launch;
    uint32_t count = command->signature->parameter_count;
    void *parameters[count + 2];
    Grid grid = {.gpu = gpu, .function = ((Executable *)code->executable)->function, .parameters = parameters};
    for (uint32_t index = 0; index < count; index++)
        parameters[index] = (char *)launch->arguments + command->signature->parameters[index].offset;
    parameters[count] = launch, parameters[count + 1] = &grid.part;
    memcpy(grid.threads, launch->global_size, sizeof grid.threads);
    memcpy(grid.group, launch->local_size, sizeof grid.group);
    if (code->info.flags & CODE_FLAG_GROUPLESS) regroup(&grid, command->command.event.queue->device, &code->info);
    if (launch->local_bytes > gpu->device.local_bytes) CUDA_TRY(allow_more_shared_memory(code->executable));
    grid.config = (CudaLaunch){.shared_bytes = launch->local_bytes, .stream = stream, .attributes = &overlap};
    grid.config.attribute_count = follows_kernel && code->info.flags & CODE_FLAG_OVERLAPS;
    if (!signal || !(code->info.flags & CODE_FLAG_SIGNALS) || command->items > GPU_SIGNALLING_THREADS)
        return launch_parts(&grid, 2);
    grid.part.counter = signal->counter, grid.part.signal = (void *)signal->signal;
    grid.part.goal = signal->goal + command->items / (code->info.step[0] * code->info.step[1] * code->info.step[2]);
    CUDA_TRY(launch_parts(&grid, 2));
    signal->goal = grid.part.goal;
    return CUDA_SUCCESS;
}

CUresult launch_and_print(Gpu *gpu, CUstream stream, LaunchCommand *launch, void **print_buffer) {
    PrintBuffer head = {.capacity = PRINT_BUFFER_BYTES - sizeof head};
    if (!*print_buffer) CUDA_TRY(cuda.cuMemAlloc(print_buffer, PRINT_BUFFER_BYTES));
    launch->launch.print_buffer = *print_buffer;
    CUDA_TRY(cuda.cuMemcpyAsync(*print_buffer, &head, sizeof head, stream));
    CUDA_TRY(issue_launch(gpu, stream, launch, false, NULL));
    CUDA_TRY(cuda.cuMemcpyAsync(&head, *print_buffer, sizeof head, stream));
    CUDA_TRY(cuda.cuStreamSynchronize(stream));
    size_t size = sizeof head + MIN(head.used, PRINT_BUFFER_BYTES - sizeof head);
    PrintBuffer *records = malloc(size);
    if (!records) return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = copy_and_wait(gpu, records, *print_buffer, size);
    records->capacity = size - sizeof head;
    if (result == CUDA_SUCCESS) print_records(records);
    free(records);
    return result == CUDA_SUCCESS && head.has_trapped ? CUDA_ERROR_ASSERT : result;
}
