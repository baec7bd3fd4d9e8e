/* Loads SPIR-V, which the device's driver turns into a pipeline for each size of group and of its memory. */
#include <stdlib.h>
#include <string.h>

#include "core/exit.h"
#include "devices/vulkan/vulkan.h"

enum { LOCAL_BYTES_STEP = 256 }; /* so that launches with nearly the same memory share a pipeline */

struct Pipeline {
    Pipeline *next;
    uint32_t constants[4]; /* see ShaderHead */
    VkPipeline handle;
};

static VkResult place_constants(Shader *shader, const char *pointer_offsets, const char *constants) {
    size_t size = shader->head.constant_bytes;
    if (!size) return VK_SUCCESS;
    VULKAN_TRY(take_memory(shader->session, false, size, (void **)&shader->constants));
    char *placed = malloc(size);
    if (!placed) return VK_ERROR_OUT_OF_HOST_MEMORY;
    memcpy(placed, constants, size);
    uint64_t base = locate(shader->session, shader->constants).device_address, address;
    for (uint32_t index = 0, offset; index < shader->head.pointer_count; index++) {
        memcpy(&offset, pointer_offsets + index * sizeof offset, sizeof offset);
        if (!fits(offset, sizeof address, size)) continue;
        memcpy(&address, placed + offset, sizeof address);
        address += base;
        memcpy(placed + offset, &address, sizeof address);
    }
    VkResult result = copy_aside(shader->session, shader->constants, placed, size);
    free(placed);
    return result;
}

static VkResult create_module(Shader *shader, const char *spirv) {
    uint32_t *aligned = malloc(shader->head.spirv_bytes);
    if (!aligned) return VK_ERROR_OUT_OF_HOST_MEMORY;
    memcpy(aligned, spirv, shader->head.spirv_bytes);
    VkShaderModuleCreateInfo info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = shader->head.spirv_bytes,
                                     .pCode = aligned};
    VkResult result = vk.vkCreateShaderModule(shader->session->device, &info, NULL, &shader->module);
    free(aligned);
    return result;
}

VkResult shader_create(Session *session, Bytes image, Shader **created) {
    ShaderHead head = {0};
    memcpy(&head, image.data, MIN(sizeof head, image.size));
    size_t word_bytes = head.word_count * sizeof(uint32_t), pointer_bytes = head.pointer_count * sizeof(uint32_t);
    if (sizeof head + word_bytes + pointer_bytes + head.constant_bytes + head.spirv_bytes > image.size)
        return VK_ERROR_INITIALIZATION_FAILED;
    Shader *shader = *created = calloc(1, sizeof *shader + word_bytes);
    if (!shader) return VK_ERROR_OUT_OF_HOST_MEMORY;
    shader->session = session, shader->head = head;
    const char *words = (const char *)image.data + sizeof head, *constants = words + word_bytes + pointer_bytes;
    memcpy(shader->offsets, words, word_bytes);
    return place_constants(shader, words + word_bytes, constants)
               ?: create_module(shader, constants + head.constant_bytes);
}

void shader_free(Shader *shader) {
    if (!shader) return;
    for (Pipeline *each; (each = shader->pipelines); free(each)) {
        shader->pipelines = each->next;
        vk.vkDestroyPipeline(shader->session->device, each->handle, NULL);
    }
    vk.vkDestroyShaderModule(shader->session->device, shader->module, NULL);
    give_memory(shader->session, shader->constants);
    free(shader);
}

static VkResult compile(Shader *shader, Pipeline *pipeline) {
    const Card *card = shader->session->card;
    VkSpecializationMapEntry entries[COUNT(pipeline->constants)];
    for (uint32_t id = 0; id < COUNT(entries); id++)
        entries[id] = (VkSpecializationMapEntry){id, id * sizeof id, sizeof id};
    VkSpecializationInfo values = {COUNT(entries), entries, sizeof pipeline->constants, pipeline->constants};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo lanes = {
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, NULL, card->device.sub_group_size};
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .layout = shader->session->layout};
    info.stage = (VkPipelineShaderStageCreateInfo){VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                   shader->head.has_sub_groups && card->sets_lanes ? &lanes : NULL,
                                                   0,
                                                   VK_SHADER_STAGE_COMPUTE_BIT,
                                                   shader->module,
                                                   "main",
                                                   &values};
    /* Vulkan promises full sub-groups only if all can be. For other sizes, the doctor's test shows that it fills them.
     */
    bool can_be_full =
        card->features.sub_groups.computeFullSubgroups && pipeline->constants[0] % lanes.requiredSubgroupSize == 0;
    if (shader->head.has_sub_groups && can_be_full)
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    if (!exit_enter(EXIT_BEGUN)) return VK_ERROR_INITIALIZATION_FAILED;
    VkResult result = vk.vkCreateComputePipelines(shader->session->device, NULL, 1, &info, NULL, &pipeline->handle);
    exit_watch_beginning();
    exit_leave(EXIT_BEGUN);
    return result;
}

static VkPipeline find(const Shader *shader, const Pipeline *wanted) {
    for (const Pipeline *each = shader->pipelines; each; each = each->next)
        if (memcmp(each->constants, wanted->constants, sizeof each->constants) == 0) return each->handle;
    return NULL;
}

static VkResult add(Shader *shader, Pipeline wanted, VkPipeline *handle) {
    if ((*handle = find(shader, &wanted))) return VK_SUCCESS;
    Pipeline *pipeline = malloc(sizeof *pipeline);
    if (!pipeline) return VK_ERROR_OUT_OF_HOST_MEMORY;
    *pipeline = wanted, pipeline->next = shader->pipelines;
    VkResult result = compile(shader, pipeline);
    if (result) return free(pipeline), result;
    *handle = pipeline->handle;
    shader->pipelines = pipeline;
    return VK_SUCCESS;
}

VkResult shader_pipeline(Shader *shader, const uint64_t block[3], uint64_t local_bytes, VkPipeline *handle) {
    uint64_t bytes = round_up(MAX(shader->head.scratch_bytes + local_bytes, 1ul), LOCAL_BYTES_STEP);
    Pipeline wanted = {.constants = {block[0], block[1], block[2],
                                     MIN(bytes, shader->session->card->device.local_bytes) / sizeof(uint32_t)}};
    if (shader->head.has_sub_groups)
        wanted.constants[0] *= block[1] * block[2], wanted.constants[1] = wanted.constants[2] = 1;
    if ((*handle = find(shader, &wanted))) return VK_SUCCESS;
    pthread_mutex_lock(&shader->lock);
    VkResult result = add(shader, wanted, handle);
    pthread_mutex_unlock(&shader->lock);
    return result;
}
