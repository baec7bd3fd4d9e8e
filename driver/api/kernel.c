#include "core/kernel.h"

#include "api/program.h"

DEFINE_RETAIN_AND_RELEASE(Kernel, cl_kernel, CL_INVALID_KERNEL)

static bool is_unbuilt_executable(cl_program program) {
    return program->parts[0].status == CL_BUILD_NONE &&
           program->parts[0].given_type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

/* Other implementations let programs skip the build of an executable binary, and some do. */
static cl_int check_program(cl_program program) {
    REQUIRE_HANDLE(program, CL_INVALID_PROGRAM);
    if (WITH_LOCK(program, is_unbuilt_executable(program))) build_everywhere(program, NULL);
    return CL_SUCCESS;
}

static cl_int create_named(cl_program program, const char *name, cl_kernel *kernel) {
    REQUIRE(program_executable(program), CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built");
    REQUIRE(name, CL_INVALID_VALUE, "the name is null");
    return kernel_create(program, name, kernel);
}

static cl_int create_kernel(cl_program program, const char *name, cl_kernel *kernel) {
    TRY(check_program(program));
    return WITH_LOCK(program, create_named(program, name, kernel));
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *error) {
    RETURN_CREATED(cl_kernel, error, create_kernel, program, name);
}

static cl_int create_all(cl_program program, cl_uint capacity, cl_kernel *kernels, cl_uint *count) {
    Build *build = program_executable(program);
    REQUIRE(build, CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built");
    cl_uint total = build->compiled->kernel_count, made = 0;
    REQUIRE(!kernels || capacity >= total, CL_INVALID_VALUE, "there are %u kernels, and room for %u", total, capacity);
    for (cl_uint index = 0; kernels && index < total; index++) {
        cl_int error = kernel_create(program, build->compiled->kernels[index].name, &kernels[made]);
        made += error == CL_SUCCESS;
        if (error == CL_SUCCESS || error == CL_INVALID_KERNEL_DEFINITION) continue;
        while (made) object_release(kernels[--made]);
        return error;
    }
    for (cl_uint index = 0; is_checking() && index < made; index++) checker->handed_out(kernels[index]);
    if (count) *count = kernels ? made : total;
    return CL_SUCCESS;
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint capacity, cl_kernel *kernels, cl_uint *count) {
    TRY(check_program(program));
    return WITH_LOCK(program, create_all(program, capacity, kernels, count));
}

static cl_int clone_kernel(cl_kernel kernel, cl_kernel *clone) {
    REQUIRE_HANDLE(kernel, CL_INVALID_KERNEL);
    return kernel_clone(kernel, clone);
}

cl_kernel clCloneKernel(cl_kernel kernel, cl_int *error) { RETURN_CREATED(cl_kernel, error, clone_kernel, kernel); }

cl_int clGetKernelInfo(cl_kernel kernel, cl_uint name, size_t capacity, void *value, size_t *size) {
    REQUIRE_HANDLE(kernel, CL_INVALID_KERNEL);
    Answer answer = {capacity, value, size};
    switch (name) {
    case CL_KERNEL_FUNCTION_NAME: return ANSWER_STRING(kernel->signature->name);
    case CL_KERNEL_NUM_ARGS: return ANSWER(cl_uint, kernel->signature->parameter_count);
    case CL_KERNEL_REFERENCE_COUNT: return ANSWER(cl_uint, object_references(kernel));
    case CL_KERNEL_CONTEXT: return ANSWER(cl_context, kernel->program->context);
    case CL_KERNEL_PROGRAM: return ANSWER(cl_program, kernel->program);
    case CL_KERNEL_ATTRIBUTES: return ANSWER_STRING(kernel->signature->attributes);
    default: return UNKNOWN_QUERY(name);
    }
}

/* Where the program has one device, the application need not name it. */
static cl_int find_signature(cl_kernel kernel, cl_device_id *device, const KernelSignature **signature) {
    REQUIRE_HANDLE(kernel, CL_INVALID_KERNEL);
    if (!*device && kernel->program->part_count == 1) *device = kernel->program->parts[0].device;
    REQUIRE(program_part(kernel->program, *device), CL_INVALID_DEVICE, "the device is not one of the kernel's");
    KernelCode *code = kernel_code(kernel, *device);
    *signature = code ? code->signature : kernel->signature;
    return CL_SUCCESS;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_uint name, size_t capacity, void *value,
                                size_t *size) {
    const KernelSignature *signature;
    TRY(find_signature(kernel, &device, &signature));
    if (is_checking()) checker->asked(name);
    Answer answer = {capacity, value, size};
    size_t limit = kernel_group_limit(signature, device);
    switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE: return ANSWER(size_t, limit);
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: return ANSWER_ARRAY(signature->required_size, 3);
    case CL_KERNEL_LOCAL_MEM_SIZE: return ANSWER(cl_ulong, kernel_local_bytes(signature, &kernel->arguments));
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
        return ANSWER(size_t, MIN(limit, sub_group_size(signature, device)));
    case CL_KERNEL_PRIVATE_MEM_SIZE: return ANSWER(cl_ulong, signature->private_bytes);
    case CL_KERNEL_SPILL_MEM_SIZE_INTEL: return ANSWER(cl_ulong, 0);
    case CL_KERNEL_GLOBAL_WORK_SIZE:
        REQUIRE(kernel->program->origin == FROM_BUILT_INS, CL_INVALID_VALUE, "only a built-in kernel has such a limit");
        return ANSWER(size_t, UINT32_MAX, UINT32_MAX, UINT32_MAX);
    default: return UNKNOWN_QUERY(name);
    }
}

static cl_int count_group_items(size_t size, const size_t *local_size, size_t *items) {
    REQUIRE(local_size && size && size <= 3 * sizeof(size_t) && size % sizeof(size_t) == 0, CL_INVALID_VALUE,
            "the input is no local size");
    *items = 1;
    for (size_t axis = 0; axis < size / sizeof(size_t); axis++) *items *= local_size[axis];
    return CL_SUCCESS;
}

static cl_int answer_local_size(Answer answer, const KernelSignature *signature, cl_device_id device,
                                size_t sub_groups) {
    size_t local_size[3] = {sub_groups * sub_group_size(signature, device), 1, 1};
    size_t dimensions = answer.value ? answer.capacity / sizeof(size_t) : 3;
    REQUIRE(dimensions, CL_INVALID_VALUE, "there is no room for a local size");
    if (signature->required_size[0]) memcpy(local_size, signature->required_size, sizeof local_size);
    size_t items = local_size[0] * local_size[1] * local_size[2];
    bool is_other_count = signature->sub_group_count && signature->sub_group_count != sub_groups;
    if (!items || is_other_count || items > kernel_group_limit(signature, device) ||
        divide_up(items, sub_group_size(signature, device)) != sub_groups)
        memset(local_size, 0, sizeof local_size);
    return ANSWER_ARRAY(local_size, MIN(dimensions, 3ul));
}

cl_int clGetKernelSubGroupInfo(cl_kernel kernel, cl_device_id device, cl_uint name, size_t input_size,
                               const void *input, size_t capacity, void *value, size_t *size) {
    const KernelSignature *signature;
    TRY(find_signature(kernel, &device, &signature));
    Answer answer = {capacity, value, size};
    size_t items, width = sub_group_size(signature, device);
    switch (name) {
    case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
        TRY(count_group_items(input_size, input, &items));
        return ANSWER(size_t, MIN(width, items));
    case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE:
        TRY(count_group_items(input_size, input, &items));
        return ANSWER(size_t, divide_up(items, width));
    case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT:
        REQUIRE(input && input_size == sizeof(size_t), CL_INVALID_VALUE, "the input is no count of sub-groups");
        return answer_local_size(answer, signature, device, *(const size_t *)input);
    case CL_KERNEL_MAX_NUM_SUB_GROUPS: return ANSWER(size_t, divide_up(kernel_group_limit(signature, device), width));
    case CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL: return ANSWER(size_t, signature->sub_group_size);
    case CL_KERNEL_COMPILE_NUM_SUB_GROUPS: return ANSWER(size_t, signature->sub_group_count);
    default: return UNKNOWN_QUERY(name);
    }
}

cl_int clGetKernelSubGroupInfoKHR(cl_kernel kernel, cl_device_id device, cl_uint name, size_t input_size,
                                  const void *input, size_t capacity, void *value, size_t *size) {
    return clGetKernelSubGroupInfo(kernel, device, name, input_size, input, capacity, value, size);
}
