/* Launches a kernel, in as many grids as that takes. */
#include <stdlib.h>
#include <string.h>

#include "devices/cuda/gpu.h"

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
    if (dimension < 0) return CUDA(cuLaunchKernelEx(&grid->config, grid->function, grid->parameters, NULL));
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

/* Groups that wait for each other go in one row. If the GPU has a multiprocessor for each, CUDA starts all together. */
static CUresult launch_row(Grid *grid, const Launch *launch, Counters *counters) {
    static const CudaLaunchAttribute together = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {1}};
    uint64_t count = launch->group_count[0] * launch->group_count[1] * launch->group_count[2];
    if (count > 1 && count <= grid->gpu->device.compute_units && grid->gpu->launches_together)
        grid->config.attributes = &together, grid->config.attribute_count = 1;
    else if (count > 1)
        grid->part.next_group = &counters->next_group;
    for (int dimension = 0; dimension < 3; dimension++)
        grid->config.block[dimension] = grid->group[dimension], grid->config.grid[dimension] = 1;
    for (uint64_t *first = grid->part.first_group; *first < count; *first += grid->config.grid[0]) {
        grid->config.grid[0] = MIN(count - *first, grid->gpu->max_grid[0]);
        CUDA_TRY(launch_parts(grid, -1));
    }
    return CUDA_SUCCESS;
}

/* Unless the code names a shape, the application's stays if it fills warps: it may have been chosen for the cache. */
static void regroup(Grid *grid, cl_device_id device, const CodeInfo *info) {
    uint64_t items = grid->group[0] * grid->group[1] * grid->group[2];
    bool keeps_shape = items % WARP_SIZE == 0 && items >= 2 * WARP_SIZE && items <= GPU_GROUPLESS_THREADS;
    for (int dimension = 1; dimension < 3; dimension++)
        keeps_shape &= grid->threads[dimension] % grid->group[dimension] == 0;
    keeps_shape &= grid->group[0] >= WARP_SIZE || info->step[1] == 1; /* or else a warp's rows lie far apart */
    if (info->largest_group[0])
        memcpy(grid->group, info->largest_group, sizeof grid->group);
    else if (!keeps_shape)
        shape_group(device, grid->threads, true, grid->group);
    grid->threads[0] = round_up(grid->threads[0], grid->group[0]);
}

CUresult issue_launch(Channel *channel, LaunchCommand *command, const LoadedCode *code, Signal *signal) {
    static const CudaLaunchAttribute overlap = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    const CodeInfo *info = &code->info;
    Launch *launch = &command->launch;
    uint32_t count = command->signature->parameter_count;
    void *parameters[count + 2];
    Grid grid = {channel->attachment->gpu, ((Executable *)code->executable)->function, .parameters = parameters};
    for (uint32_t index = 0; index < count; index++)
        parameters[index] = (char *)launch->arguments + command->signature->parameters[index].offset;
    parameters[count] = launch, parameters[count + 1] = &grid.part;
    bool is_groupless = info->flags & CODE_FLAG_GROUPLESS;
    for (int dimension = 0; dimension < 3; dimension++) {
        grid.threads[dimension] = launch->global_size[dimension] / info->step[dimension];
        grid.group[dimension] = launch->local_size[dimension] / (is_groupless ? 1 : info->step[dimension]);
    }
    if (is_groupless) regroup(&grid, command->device, info);
    grid.config = (CudaLaunch){.shared_bytes = launch->local_bytes, .stream = channel->handle, .attributes = &overlap};
    grid.config.attribute_count = channel->follows_kernel && info->flags & CODE_FLAG_OVERLAPS;
    channel->follows_kernel = true;
    if (info->flags & CODE_FLAG_NUMBERS_GROUPS) return launch_row(&grid, launch, channel->counters);
    if (!signal || !(info->flags & CODE_FLAG_SIGNALS) || command->items > GPU_SIGNALLING_THREADS)
        return launch_parts(&grid, 2);
    grid.part.counter = &channel->counters->ended_threads, grid.part.signal = (void *)signal->word;
    grid.part.goal = signal->goal + command->items / (info->step[0] * info->step[1] * info->step[2]);
    CUDA_TRY(launch_parts(&grid, 2));
    signal->goal = grid.part.goal;
    return CUDA_SUCCESS;
}

CUresult launch_and_print(Channel *channel, LaunchCommand *launch, void **print_buffer) {
    PrintBuffer head = {.capacity = PRINT_BUFFER_BYTES - sizeof head};
    if (!*print_buffer) CUDA_TRY(take_block(channel->attachment, STORAGE_DEVICE, PRINT_BUFFER_BYTES, print_buffer));
    launch->launch.print_buffer = *print_buffer;
    CUDA_TRY(CUDA(cuMemcpyAsync(*print_buffer, &head, sizeof head, channel->handle)));
    CUDA_TRY(issue_launch(channel, launch, launch->code, NULL));
    CUDA_TRY(CUDA(cuMemcpyAsync(&head, *print_buffer, sizeof head, channel->handle)));
    CUDA_TRY(CUDA(cuStreamSynchronize(channel->handle)));
    size_t size = sizeof head + MIN(head.used, PRINT_BUFFER_BYTES - sizeof head);
    PrintBuffer *records = malloc(size);
    if (!records) return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = copy_and_wait(channel->attachment, records, *print_buffer, size);
    records->capacity = size - sizeof head;
    if (result == CUDA_SUCCESS) print_records(records);
    free(records);
    return result == CUDA_SUCCESS && head.has_trapped ? CUDA_ERROR_ASSERT : result;
}
