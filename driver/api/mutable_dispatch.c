/* Changing recorded launches. The command buffer gets a new plan, so replays that are enqueued keep the old one. */
#include "api/command_buffer.h"

typedef const cl_mutable_dispatch_config_khr Config;

static cl_int check_config(cl_command_buffer_khr buffer, cl_uint type, Config *config) {
    REQUIRE(type == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR && config, CL_INVALID_VALUE,
            "a change is null, or of an unknown type");
    cl_mutable_command_khr command = config->command;
    REQUIRE_HANDLE(command, CL_INVALID_MUTABLE_COMMAND_KHR);
    REQUIRE(command->buffer == buffer, CL_INVALID_MUTABLE_COMMAND_KHR, "the command is another command buffer's");
    REQUIRE(!config->work_dim || config->work_dim == command->sizes.dimensions, CL_INVALID_OPERATION,
            "a launch keeps its %u dimensions", command->sizes.dimensions);
    cl_bitfield fields = (config->global_work_offset ? CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR : 0) |
                         (config->global_work_size ? CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR : 0) |
                         (config->local_work_size ? CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR : 0) |
                         (config->num_args || config->num_svm_args ? CL_MUTABLE_DISPATCH_ARGUMENTS_KHR : 0) |
                         (config->num_exec_infos ? CL_MUTABLE_DISPATCH_EXEC_INFO_KHR : 0);
    REQUIRE(!(fields & ~command->fields), CL_INVALID_OPERATION,
            "the launch was not recorded with the updatable fields 0x%lx", fields & ~command->fields);
    REQUIRE(!config->num_args == !config->arg_list && !config->num_svm_args == !config->arg_svm_list &&
                !config->num_exec_infos == !config->exec_info_list,
            CL_INVALID_VALUE, "a list and its length disagree");
    return CL_SUCCESS;
}

static cl_int change_kernel(cl_kernel kernel, Config *config) {
    for (cl_uint index = 0; index < config->num_args; index++) {
        const cl_mutable_dispatch_arg_khr *each = &config->arg_list[index];
        TRY(clSetKernelArg(kernel, each->arg_index, each->arg_size, each->arg_value));
    }
    for (cl_uint index = 0; index < config->num_svm_args; index++)
        TRY(clSetKernelArgSVMPointer(kernel, config->arg_svm_list[index].arg_index,
                                     config->arg_svm_list[index].arg_value));
    for (cl_uint index = 0; index < config->num_exec_infos; index++) {
        const cl_mutable_dispatch_exec_info_khr *each = &config->exec_info_list[index];
        TRY(clSetKernelExecInfo(kernel, each->param_name, each->param_value_size, each->param_value));
    }
    return CL_SUCCESS;
}

/* From here on, with the buffer's lock. Nobody else knows the plan yet. */
static cl_int apply(cl_command_buffer_khr buffer, Plan *plan, Config *config) {
    cl_mutable_command_khr command = config->command;
    change_sizes(&command->sizes, config->global_work_offset, config->global_work_size, config->local_work_size);
    cl_kernel clone;
    TRY(kernel_clone(plan->steps[command->step]->kernel, &clone));
    TRY_OR_RELEASE(clone, change_kernel(clone, config));
    Step *step;
    TRY(make_launch_step(buffer, clone, &command->sizes, &step));
    plan_replace(plan, command->step, step);
    return object_release(step);
}

/* Either all changes hold, or none. */
static cl_int apply_all(cl_command_buffer_khr buffer, cl_uint count, Config **configs, Sizes *earlier) {
    Plan *plan = plan_create(buffer->own_queue, buffer->plan->steps, buffer->plan->count);
    REQUIRE_ALLOCATED(plan);
    for (cl_uint index = 0; index < count; index++) earlier[index] = configs[index]->command->sizes;
    cl_int error = CL_SUCCESS;
    for (cl_uint index = 0; index < count && error == CL_SUCCESS; index++) error = apply(buffer, plan, configs[index]);
    for (cl_uint index = 0; index < count && error != CL_SUCCESS; index++)
        configs[index]->command->sizes = earlier[index];
    object_release(error == CL_SUCCESS ? buffer->plan : plan);
    if (error == CL_SUCCESS) buffer->plan = plan;
    return error;
}

static cl_int update(cl_command_buffer_khr buffer, cl_uint count, const cl_uint *types, Config **configs) {
    REQUIRE(buffer->plan, CL_INVALID_OPERATION, "the command buffer is not finalized");
    REQUIRE(buffer->flags & CL_COMMAND_BUFFER_MUTABLE_KHR, CL_INVALID_OPERATION,
            "the command buffer was created without CL_COMMAND_BUFFER_MUTABLE_KHR");
    REQUIRE(!count == !types && !count == !configs, CL_INVALID_VALUE, "the lists and their length disagree");
    for (cl_uint index = 0; index < count; index++) TRY(check_config(buffer, types[index], configs[index]));
    if (!count) return CL_SUCCESS;
    Sizes *earlier = malloc(count * sizeof *earlier);
    REQUIRE_ALLOCATED(earlier);
    cl_int error = apply_all(buffer, count, configs, earlier);
    free(earlier);
    return error;
}

cl_int clUpdateMutableCommandsKHR(cl_command_buffer_khr buffer, cl_uint count, const cl_uint *types,
                                  const void **configs) {
    REQUIRE_HANDLE(buffer, CL_INVALID_COMMAND_BUFFER_KHR);
    return WITH_LOCK(buffer, update(buffer, count, types, (Config **)configs));
}

static cl_int describe(cl_mutable_command_khr command, cl_uint name, Answer answer) {
    const Sizes *sizes = &command->sizes;
    switch (name) {
    case CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR: return ANSWER(cl_command_queue, command->buffer->queue);
    case CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR: return ANSWER(cl_command_buffer_khr, command->buffer);
    case CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR: return ANSWER(cl_uint, CL_COMMAND_NDRANGE_KERNEL);
    case CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR: return ANSWER_ARRAY(command->properties, command->property_count);
    case CL_MUTABLE_DISPATCH_KERNEL_KHR: return ANSWER(cl_kernel, command->kernel);
    case CL_MUTABLE_DISPATCH_DIMENSIONS_KHR: return ANSWER(cl_uint, sizes->dimensions);
    case CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR: return ANSWER_ARRAY(sizes->offset, sizes->dimensions);
    case CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR: return ANSWER_ARRAY(sizes->global_size, sizes->dimensions);
    case CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR: return ANSWER_ARRAY(sizes->local_size, sizes->dimensions);
    default: return UNKNOWN_QUERY(name);
    }
}

cl_int clGetMutableCommandInfoKHR(cl_mutable_command_khr command, cl_uint name, size_t capacity, void *value,
                                  size_t *size) {
    REQUIRE_HANDLE(command, CL_INVALID_MUTABLE_COMMAND_KHR);
    return WITH_LOCK(command->buffer, describe(command, name, (Answer){capacity, value, size}));
}
