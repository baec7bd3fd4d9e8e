#include "check/arguments.h"

#include <string.h>

#include "check/watch.h"

typedef enum { LIMIT_GROUP, LIMIT_LOCAL, LIMIT_CONSTANT, LIMIT_COUNT } Limit;

/* Those of NVIDIA's cards. Others' are about the same, or lower. */
static const struct {
    const char *name;
    uint64_t most;
} limits[LIMIT_COUNT] = {
    {"CL_DEVICE_MAX_WORK_GROUP_SIZE", GPU_GROUP_SIZE},
    {"CL_DEVICE_LOCAL_MEM_SIZE", 48 << 10},
    {"CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE", 64 << 10},
};
enum { LARGEST_LIKELY_INTEGER = 1 << 20 };

/* A bit for each that the user's code has asked for, and so presumably obeys. */
static atomic_uint known_limits;

void checker_asked(cl_uint name) {
    bool is_group = name == CL_DEVICE_MAX_WORK_GROUP_SIZE || name == CL_DEVICE_MAX_WORK_ITEM_SIZES ||
                    name == CL_KERNEL_WORK_GROUP_SIZE;
    if (host_caller() == CALLER_LIBRARY) return;
    known_limits |= is_group << LIMIT_GROUP | (name == CL_DEVICE_LOCAL_MEM_SIZE) << LIMIT_LOCAL |
                    (name == CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE) << LIMIT_CONSTANT;
}

static void check_limit(const LaunchCommand *launch, Limit limit, uint64_t use, const char *argument) {
    const Watch *watch = launch->command.watch;
    if (use <= limits[limit].most || watch->caller == CALLER_LIBRARY || known_limits >> limit & 1) return;
    const char *texts[] = {launch->signature->name, watch->place, limits[limit].name, argument, NULL};
    journal_tally(&(Entry){.kind = ENTRY_KIND_LIMIT, .details = {use, limits[limit].most}}, 0, 4, texts)
        ->entry->count++;
}

static void check_limits(const LaunchCommand *launch) {
    const KernelSignature *signature = launch->signature;
    const uint64_t *local = launch->launch.local_size;
    uint64_t local_bytes = signature->local_bytes;
    for (uint32_t index = 0; index < signature->parameter_count; index++) {
        const ParameterSignature *parameter = &signature->parameters[index];
        local_bytes += launch->local_sizes[index];
        if (parameter->kind == ARGUMENT_KIND_CONSTANT)
            check_limit(launch, LIMIT_CONSTANT, launch->command.watch->holdings[index].size, parameter->name);
    }
    check_limit(launch, LIMIT_LOCAL, local_bytes, "");
    check_limit(launch, LIMIT_GROUP, local[0] * local[1] * local[2], "");
}

/* As a float, a small integer is a subnormal number or a NaN. */
static void check_for_integer(const LaunchCommand *launch, const ParameterSignature *parameter) {
    if (strcmp(parameter->type_name, "float") != 0 && strcmp(parameter->type_name, "double") != 0) return;
    int64_t value = 0;
    memcpy(&value, (char *)launch->launch.arguments + parameter->offset, MIN((size_t)parameter->size, sizeof value));
    if (parameter->size == sizeof(int32_t)) value = (int32_t)value;
    if (!value || value > LARGEST_LIKELY_INTEGER || value < -LARGEST_LIKELY_INTEGER) return;
    const char *texts[] = {launch->signature->name, launch->command.watch->place, parameter->name, parameter->type_name,
                           NULL};
    journal_tally(&(Entry){.kind = ENTRY_KIND_ARGUMENT, .details = {value}}, 0, 3, texts)->entry->count++;
}

void check_arguments(const LaunchCommand *launch) {
    if (is_check_on(CHECK_PORTABILITY)) check_limits(launch);
    for (uint32_t index = 0; is_check_on(CHECK_API) && index < launch->signature->parameter_count; index++)
        check_for_integer(launch, &launch->signature->parameters[index]);
}
