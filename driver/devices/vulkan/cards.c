/* Finds out what a physical device has, and says that in OpenCL's terms and in the words of its target. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/machine.h"
#include "devices/vulkan/vulkan.h"

enum {
    MOST_FAMILIES = 32,
    MOST_LANES = 64,
    CACHE_LINE_BYTES = 64,
    /* Vulkan tells neither, and some programs divide by them. */
    USUAL_MEGAHERTZ = 1000,
    USUAL_CACHE_BYTES = 1 << 20,
    /* For a card that does not tell its multiprocessors. */
    INTEGRATED_UNITS = 8,
    DISCRETE_UNITS = 32,
    /* What Vulkan promises. */
    LEAST_GROUP_SIZE = 128,
    LEAST_GROUP_DEPTH = 64,
    LEAST_LOCAL_BYTES = 16 << 10,
    LANE_OPERATIONS = VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT,
    ALLOCATION_STEP = 1 << 20,
};

static const char SIZE_CONTROL[] = "VK_EXT_subgroup_size_control",
                  LAYOUTS[] = "VK_KHR_workgroup_memory_explicit_layout";

typedef struct {
    VkPhysicalDeviceProperties2 basic;
    VkPhysicalDeviceVulkan11Properties of_1_1;
    VkPhysicalDeviceVulkan12Properties of_1_2;
    VkPhysicalDeviceSubgroupSizeControlProperties sub_groups;
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV of_nvidia;
    VkPhysicalDeviceShaderCorePropertiesAMD of_amd;
    Features features;
} Survey;

/* Puts a structure at the head of those that follow `first`. */
#define CHAIN(first, member, type)                                                              \
    ((member).sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, (member).pNext = (first).pNext, \
     (first).pNext = &(member))

static void chain_features(Features *features, bool has_size_control, bool has_layouts) {
    features->basic.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    CHAIN(features->basic, features->of_1_1, VULKAN_1_1_FEATURES);
    CHAIN(features->basic, features->of_1_2, VULKAN_1_2_FEATURES);
    if (has_size_control) CHAIN(features->basic, features->sub_groups, SUBGROUP_SIZE_CONTROL_FEATURES);
    if (has_layouts) CHAIN(features->basic, features->layouts, WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR);
}

static bool is_among(const VkExtensionProperties *list, uint32_t count, const char *name) {
    while (count && strcmp(list[count - 1].extensionName, name)) count--;
    return count;
}

static bool take_survey(VkPhysicalDevice physical, Survey *survey) {
    uint32_t count = 0;
    vk.vkEnumerateDeviceExtensionProperties(physical, NULL, &count, NULL);
    VkExtensionProperties *list = calloc(count + 1, sizeof *list);
    if (!list) return false;
    vk.vkEnumerateDeviceExtensionProperties(physical, NULL, &count, list);
    survey->basic.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2;
    CHAIN(survey->basic, survey->of_1_1, VULKAN_1_1_PROPERTIES);
    CHAIN(survey->basic, survey->of_1_2, VULKAN_1_2_PROPERTIES);
    if (is_among(list, count, SIZE_CONTROL)) CHAIN(survey->basic, survey->sub_groups, SUBGROUP_SIZE_CONTROL_PROPERTIES);
    if (is_among(list, count, "VK_NV_shader_sm_builtins"))
        CHAIN(survey->basic, survey->of_nvidia, SHADER_SM_BUILTINS_PROPERTIES_NV);
    if (is_among(list, count, "VK_AMD_shader_core_properties"))
        CHAIN(survey->basic, survey->of_amd, SHADER_CORE_PROPERTIES_AMD);
    chain_features(&survey->features, is_among(list, count, SIZE_CONTROL), is_among(list, count, LAYOUTS));
    free(list);
    vk.vkGetPhysicalDeviceProperties2(physical, &survey->basic);
    vk.vkGetPhysicalDeviceFeatures2(physical, &survey->features.basic);
    return true;
}

/* For tests: a discrete card with nothing beyond what is required. */
static void keep_the_least(Survey *survey) {
    VkPhysicalDeviceProperties *basic = &survey->basic.properties;
    basic->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    basic->limits =
        (VkPhysicalDeviceLimits){.maxComputeSharedMemorySize = LEAST_LOCAL_BYTES,
                                 .maxComputeWorkGroupInvocations = LEAST_GROUP_SIZE,
                                 .maxComputeWorkGroupSize = {LEAST_GROUP_SIZE, LEAST_GROUP_SIZE, LEAST_GROUP_DEPTH}};
    survey->features = (Features){0};
    survey->of_1_2 = (VkPhysicalDeviceVulkan12Properties){0};
}

static void add_word(Card *card, bool holds, const char *word) {
    if (holds) strcat(strcat(card->target, " "), word);
}

static void add_float_modes(Card *card, const VkPhysicalDeviceVulkan12Properties *modes) {
    bool has_double = card->features.basic.features.shaderFloat64;
    const struct {
        const char *for_floats, *for_doubles;
        bool of_floats, of_doubles, are_tied;
    } each[] = {
        {"subnormal_32", "subnormal_64", modes->shaderDenormPreserveFloat32, modes->shaderDenormPreserveFloat64,
         modes->denormBehaviorIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE},
        {"nearest_32", "nearest_64", modes->shaderRoundingModeRTEFloat32, modes->shaderRoundingModeRTEFloat64,
         modes->roundingModeIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE},
    };
    for (size_t index = 0; index < COUNT(each); index++) {
        if (has_double && each[index].are_tied && each[index].of_floats != each[index].of_doubles) continue;
        add_word(card, each[index].of_floats, each[index].for_floats);
        add_word(card, each[index].of_doubles && has_double, each[index].for_doubles);
    }
    card->description.flushes_floats = !strstr(card->target, each[0].for_floats);
    card->description.flushes_doubles =
        !strstr(card->target, each[0].for_doubles) && !strstr(card->target, "full_double");
}

/* Without size control, a driver may give any shader sub-groups of any size. */
static uint32_t choose_lanes(Card *card, const Survey *survey) {
    const VkPhysicalDeviceSubgroupSizeControlProperties *sizes = &survey->sub_groups;
    bool has_operations = (survey->of_1_1.subgroupSupportedOperations & LANE_OPERATIONS) == LANE_OPERATIONS;
    bool can_set = sizes->requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;
    if (!survey->features.sub_groups.subgroupSizeControl || !has_operations || sizes->minSubgroupSize > MOST_LANES)
        return 1;
    if (!can_set && sizes->minSubgroupSize != sizes->maxSubgroupSize) return 1;
    card->sets_lanes = sizes->minSubgroupSize != sizes->maxSubgroupSize;
    return MIN(MAX((uint32_t)WARP_SIZE, sizes->minSubgroupSize), sizes->maxSubgroupSize);
}

static void choose_features(Card *card, const Survey *survey) {
    const Features *found = &survey->features;
    Features *own = &card->features;
    bool has_long_atomics = found->of_1_2.shaderBufferInt64Atomics && found->of_1_2.shaderSharedInt64Atomics &&
                            found->layouts.workgroupMemoryExplicitLayout;
    card->device.sub_group_size = choose_lanes(card, survey);
    bool has_lanes = card->device.sub_group_size > 1;
    own->basic.features.shaderInt64 = own->of_1_2.bufferDeviceAddress = true;
    /* OpenCL wants subnormal doubles. NVIDIA's cards keep them untold, and software is only for tests. */
    bool is_nvidias = survey->of_1_2.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
    bool is_software = survey->basic.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    own->basic.features.shaderFloat64 = found->basic.features.shaderFloat64 &&
                                        survey->of_1_2.shaderSignedZeroInfNanPreserveFloat64 &&
                                        (survey->of_1_2.shaderDenormPreserveFloat64 || is_nvidias || is_software);
    own->of_1_1.storageBuffer16BitAccess = found->of_1_1.storageBuffer16BitAccess;
    own->of_1_2.storageBuffer8BitAccess = found->of_1_2.storageBuffer8BitAccess;
    own->of_1_2.shaderBufferInt64Atomics = own->of_1_2.shaderSharedInt64Atomics = has_long_atomics;
    own->layouts.workgroupMemoryExplicitLayout = has_long_atomics;
    own->sub_groups.subgroupSizeControl = card->sets_lanes;
    own->sub_groups.computeFullSubgroups = has_lanes && found->sub_groups.computeFullSubgroups;
    chain_features(own, has_lanes, has_long_atomics);
    if (has_lanes) card->extensions[card->extension_count++] = SIZE_CONTROL;
    if (has_long_atomics) card->extensions[card->extension_count++] = LAYOUTS;

    card->description.has_fma = is_nvidias;
    snprintf(card->target, sizeof card->target, "vulkan lanes_%u units_%u", card->device.sub_group_size,
             card->device.compute_units);
    add_word(card, own->basic.features.shaderFloat64, "double");
    add_word(card, own->basic.features.shaderFloat64 && is_nvidias, "full_double");
    add_word(card, has_long_atomics, "long_atomics");
    add_word(card, own->of_1_2.storageBuffer8BitAccess, "bytes");
    add_word(card, own->of_1_1.storageBuffer16BitAccess, "shorts");
    add_word(card, card->description.has_fma, "fma");
    add_float_modes(card, &survey->of_1_2);
}

static cl_uint count_units(const Survey *survey) {
    const VkPhysicalDeviceShaderCorePropertiesAMD *amd = &survey->of_amd;
    cl_uint told = survey->of_nvidia.shaderSMCount +
                   amd->shaderEngineCount * amd->shaderArraysPerEngineCount * amd->computeUnitsPerShaderArray;
    uint32_t type = survey->basic.properties.deviceType;
    if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) return machine()->processors;
    return told ?: type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? DISCRETE_UNITS : INTEGRATED_UNITS;
}

static void describe_limits(Card *card, const Survey *survey) {
    const VkPhysicalDeviceLimits *limits = &survey->basic.properties.limits;
    cl_device_id device = &card->device;
    /* A kernel with sub-groups has all its threads along dimension 0. */
    size_t most =
        MIN(MIN(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]), (uint32_t)GPU_GROUP_SIZE);
    if (card->sets_lanes)
        most = MIN(most, (size_t)survey->sub_groups.maxComputeWorkgroupSubgroups * device->sub_group_size);
    device->max_group_size = most;
    for (int dimension = 0; dimension < 3; dimension++)
        device->max_item_sizes[dimension] = MIN(most, (size_t)limits->maxComputeWorkGroupSize[dimension]);
    device->local_bytes = limits->maxComputeSharedMemorySize & -ARENA_ALIGNMENT;
    card->tick_time = limits->timestampPeriod;
}

static void describe_memory(Card *card, const Survey *survey) {
    const uint32_t cached =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    uint32_t type = survey->basic.properties.deviceType;
    uint64_t local_bytes = 0, cached_bytes = 0;
    vk.vkGetPhysicalDeviceMemoryProperties(card->physical, &card->memory);
    for (const VkMemoryType *each = card->memory.memoryTypes;
         each < card->memory.memoryTypes + card->memory.memoryTypeCount; each++) {
        uint64_t size = card->memory.memoryHeaps[each->heapIndex].size;
        if (each->propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) local_bytes = MAX(local_bytes, size);
        if ((each->propertyFlags & cached) == cached) cached_bytes = MAX(cached_bytes, size);
    }
    card->device.shares_memory =
        cached_bytes && (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU || type == VK_PHYSICAL_DEVICE_TYPE_CPU);
    uint64_t size = card->description.memory_bytes = card->device.shares_memory ? cached_bytes : local_bytes;
    /* A block is a little larger than what it holds. */
    card->device.max_allocation =
        MIN(size / 2, survey->of_1_1.maxMemoryAllocationSize - ALLOCATION_STEP) & -(uint64_t)BUFFER_ALIGNMENT;
}

/* One without graphics leaves the desktop its share of the device. */
static bool choose_queue_family(Card *card) {
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t count = COUNT(families), best = 0;
    vk.vkGetPhysicalDeviceQueueFamilyProperties(card->physical, &count, families);
    for (uint32_t index = 0; index < count; index++) {
        uint32_t flags = families[index].queueFlags, bits = card->tick_time ? families[index].timestampValidBits : 0;
        uint32_t merit = flags & VK_QUEUE_COMPUTE_BIT ? 1 + !(flags & VK_QUEUE_GRAPHICS_BIT) + 2 * !!bits : 0;
        if (merit <= best) continue;
        best = merit, card->queue_family = index;
        card->tick_mask = bits ? UINT64_MAX >> (64 - bits) : 0;
    }
    return best;
}

const char *describe_card(Card *card, VkPhysicalDevice physical, bool takes_software) {
    Survey survey = {0};
    const VkPhysicalDeviceProperties *basic = &survey.basic.properties;
    vk.vkGetPhysicalDeviceProperties(card->physical = physical, &survey.basic.properties);
    memcpy(card->name, basic->deviceName, sizeof card->name);
    if (basic->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU && !takes_software)
        return "it is software, which only " VULKAN_SETTING "=all lists";
    if (basic->apiVersion < VK_API_VERSION_1_2) return "its driver is older than Vulkan 1.2";
    if (!take_survey(physical, &survey)) return vulkan_reason(VK_ERROR_OUT_OF_HOST_MEMORY);
    if (!survey.features.of_1_2.bufferDeviceAddress) return "it has no buffer device addresses";
    if (!survey.features.basic.features.shaderInt64) return "it has no 64-bit integers";
    if (!survey.of_1_2.shaderSignedZeroInfNanPreserveFloat32) return "it cannot be told to keep infinities and NaNs";
    snprintf(card->driver, sizeof card->driver, "%s %s", survey.of_1_2.driverName, survey.of_1_2.driverInfo);
    if (getenv("CRULLER_VULKAN_LEAST")) keep_the_least(&survey);
    card->description = (DeviceDescription){.name = card->name,
                                            .vendor_id = basic->vendorID,
                                            .megahertz = USUAL_MEGAHERTZ,
                                            .cache_bytes = USUAL_CACHE_BYTES,
                                            .cache_line_bytes = CACHE_LINE_BYTES};
    memcpy(card->description.uuid, survey.of_1_1.deviceUUID, CL_UUID_SIZE);
    card->device.compute_units = count_units(&survey);
    choose_features(card, &survey);
    describe_limits(card, &survey);
    describe_memory(card, &survey);
    return choose_queue_family(card) ? NULL : "it has no queue for computing";
}
