/* Records a launch, in as many parts as its size and its last groups need. */
#include <string.h>

#include "devices/vulkan/vulkan.h"

enum { LEAST_BLOCK = 64, WIDEST_TILE = 64, ADDRESS_WORDS = 2 };

typedef struct {
    Shader *shader;
    Track *track; /* NULL to make the pipelines and no more */
    uint64_t threads[3], group[3];
    uint32_t counts[3]; /* of the part's groups */
    ShaderRecord *record;
    size_t record_bytes;
} Grid;

static uint64_t power_of_two_up_to(uint64_t wanted, uint64_t most) {
    uint64_t size = 1;
    while (size < wanted && 2 * size <= most) size *= 2;
    return size;
}

/* For a GROUPLESS kernel. Each shape is a pipeline of its own, so there are few. */
static void choose_block(cl_device_id device, Grid *grid) {
    const uint64_t *threads = grid->threads;
    double share = (double)threads[0] * threads[1] * threads[2] / (GROUPS_PER_MULTIPROCESSOR * device->compute_units);
    uint64_t room =
        MIN(share < GPU_GROUPLESS_THREADS ? LEAST_BLOCK : (size_t)GPU_GROUPLESS_THREADS, device->max_group_size);
    for (int dimension = 0; dimension < 3; dimension++) {
        uint64_t most = MIN(room, (uint64_t)device->max_item_sizes[dimension]), wanted = threads[dimension];
        if (dimension == 0 && threads[1] * threads[2] == 1) wanted = room;
        if (dimension == 0 && threads[1] >= room / WARP_SIZE) most = MIN(most, (uint64_t)WIDEST_TILE);
        room /= grid->group[dimension] = power_of_two_up_to(wanted, most);
    }
    for (int dimension = 0; dimension < 3; dimension++)
        grid->threads[dimension] = round_up(threads[dimension], grid->group[dimension]);
}

static VkResult dispatch(Grid *grid) {
    const Shader *shader = grid->shader;
    VkPipeline pipeline;
    VULKAN_TRY(shader_pipeline(grid->shader, grid->record->block, grid->record->launch.local_bytes, &pipeline));
    if (!grid->track) return VK_SUCCESS;
    uint32_t count = shader->head.word_count, words[count + 1];
    for (uint32_t index = 0; index < count; index++) {
        size_t offset = MIN((size_t)shader->offsets[index], grid->record_bytes - sizeof *words);
        memcpy(&words[index], (char *)grid->record + offset, sizeof *words);
    }
    uint32_t *rest = words + PUSHED_WORDS - ADDRESS_WORDS;
    size_t rest_bytes = count > PUSHED_WORDS ? (words + count - rest) * sizeof *words : 0;
    VULKAN_TRY(track_make_room(grid->track, rest_bytes));
    Batch *batch = grid->track->open;
    if (rest_bytes) {
        size_t offset = take_staging(batch, rest_bytes);
        memcpy(batch->staging + offset, rest, rest_bytes);
        memcpy(rest, &(uint64_t){batch->staging_location.device_address + offset}, sizeof(uint64_t));
    }
    if (batch->bound != pipeline)
        vk.vkCmdBindPipeline(batch->buffer, VK_PIPELINE_BIND_POINT_COMPUTE, batch->bound = pipeline);
    if (count)
        vk.vkCmdPushConstants(batch->buffer, shader->session->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                              MIN(count, (uint32_t)PUSHED_WORDS) * sizeof *words, words);
    vk.vkCmdDispatch(batch->buffer, grid->counts[0], grid->counts[1], grid->counts[2]);
    return VK_SUCCESS;
}

/* The dimensions from this one down. */
static VkResult dispatch_parts(Grid *grid, int dimension) {
    if (dimension < 0) return dispatch(grid);
    uint64_t threads = grid->threads[dimension], group = grid->group[dimension];
    GridPart *part = &grid->record->part;
    for (uint64_t first = 0, first_group = 0; first < threads;) {
        uint64_t block = MIN(group, threads - first), whole = (threads - first) / block;
        uint64_t count = grid->track ? MIN(whole, (uint64_t)VULKAN_GRID) : whole;
        part->first_thread[dimension] = first, part->first_group[dimension] = first_group;
        grid->record->block[dimension] = block, grid->counts[dimension] = count;
        VULKAN_TRY(dispatch_parts(grid, dimension - 1));
        first += block * count, first_group += count;
    }
    return VK_SUCCESS;
}

static Grid grid_of(const LaunchCommand *command, ShaderRecord *record) {
    const CodeInfo *info = &command->code->info;
    *record = (ShaderRecord){.launch = command->launch};
    Grid grid = {command->code->executable, .record = record};
    for (int dimension = 0; dimension < 3; dimension++) {
        grid.threads[dimension] = command->launch.global_size[dimension] / info->step[dimension];
        grid.group[dimension] = command->launch.local_size[dimension] / info->step[dimension];
    }
    if (info->flags & CODE_FLAG_GROUPLESS) choose_block(command->device, &grid);
    return grid;
}

VkResult prepare_shader(Shader *shader, const CodeInfo *info) {
    Grid grid = {shader, .record = &(ShaderRecord){.launch.local_bytes = shader->head.local_bytes}};
    memcpy(grid.threads, shader->head.threads, sizeof grid.threads);
    memcpy(grid.group, shader->head.threads, sizeof grid.group);
    if (!grid.threads[0] ||
        shader->head.scratch_bytes + shader->head.local_bytes > shader->session->card->device.local_bytes)
        return VK_SUCCESS;
    if (info->flags & CODE_FLAG_GROUPLESS) choose_block(&shader->session->card->device, &grid);
    bool can_run = grid.group[0] * grid.group[1] * grid.group[2] <= shader->session->card->device.max_group_size;
    return can_run ? dispatch_parts(&grid, 2) : VK_SUCCESS;
}

VkResult prepare_launch(const LaunchCommand *launch) {
    ShaderRecord record;
    Grid grid = grid_of(launch, &record);
    return dispatch_parts(&grid, 2);
}

static void use_device_address(Session *session, void *place) {
    void *address;
    memcpy(&address, place, sizeof address);
    if (address) memcpy(place, &(uint64_t){locate(session, address).device_address}, sizeof address);
}

VkResult record_launch(Track *track, const LaunchCommand *launch) {
    const KernelSignature *signature = launch->signature;
    Session *session = track->session;
    /* A last argument may be shorter than the word that is read. */
    uint64_t room[divide_up(sizeof(ShaderRecord) + signature->argument_bytes, sizeof(uint64_t)) + 1];
    room[COUNT(room) - 2] = room[COUNT(room) - 1] = 0;
    ShaderRecord *record = (ShaderRecord *)room;
    Grid grid = grid_of(launch, record);
    grid.track = track, grid.record_bytes = sizeof room;
    char *arguments = (char *)(record + 1);
    if (signature->argument_bytes) memcpy(arguments, launch->launch.arguments, signature->argument_bytes);
    for (const ParameterSignature *each = signature->parameters;
         each < signature->parameters + signature->parameter_count; each++) {
        if (each->kind == ARGUMENT_KIND_IMAGE)
            use_device_address(session, arguments + each->offset + offsetof(Image, data));
        if (is_pointer(each)) use_device_address(session, arguments + each->offset);
    }
    record->constants = grid.shader->constants;
    record->launch.print_buffer = launch->code->info.flags & CODE_FLAG_PRINTS ? session->print_buffer : NULL;
    use_device_address(session, &record->constants);
    use_device_address(session, &record->launch.print_buffer);
    use_device_address(session, &record->launch.variables);
    return dispatch_parts(&grid, 2);
}
