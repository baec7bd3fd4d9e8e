#include "api/program.h"

#include "core/spirv.h"
#include "offers.h"
#include "protocol.h"

DEFINE_RETAIN_AND_RELEASE(Program, cl_program, CL_INVALID_PROGRAM)

/* Keeps a NUL past the end. */
static cl_int append_bytes(Bytes *bytes, const void *data, size_t size) {
    char *grown = size <= PTRDIFF_MAX ? realloc((void *)bytes->data, bytes->size + size + 1) : NULL;
    REQUIRE_ALLOCATED(grown);
    memcpy(grown + bytes->size, data, size);
    *bytes = (Bytes){grown, bytes->size + size};
    grown[bytes->size] = 0;
    return CL_SUCCESS;
}

static cl_int create_from_source(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
                                 cl_program *created) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    REQUIRE(count && strings, CL_INVALID_VALUE, "there is no source");
    for (cl_uint index = 0; index < count; index++)
        REQUIRE(strings[index], CL_INVALID_VALUE, "string %u is null", index);
    cl_program program;
    TRY(program_create(context, FROM_SOURCE, 0, NULL, &program));
    for (cl_uint index = 0; index < count; index++) {
        /* Programs often count the NUL, or a whole array's size. */
        size_t length = lengths && lengths[index] ? lengths[index] : strlen(strings[index]);
        while (length && !strings[index][length - 1]) length--;
        TRY_OR_RELEASE(program, append_bytes(&program->text, strings[index], length));
    }
    *created = program;
    return CL_SUCCESS;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
                                     cl_int *error) {
    RETURN_CREATED(cl_program, error, create_from_source, context, count, strings, lengths);
}

static cl_int take_binary(ProgramPart *part, const void *binary, size_t size) {
    REQUIRE(binary && size, CL_INVALID_VALUE, "a binary is empty");
    part->given_type = compiler_binary_type((Bytes){binary, size});
    REQUIRE(part->given_type, CL_INVALID_BINARY, "the binary is damaged, or is not Cruller's");
    return part->given_binary.data ? CL_SUCCESS : append_bytes(&part->given_binary, binary, size);
}

static cl_int create_from_binaries(cl_context context, cl_uint count, const cl_device_id *devices, const size_t *sizes,
                                   const unsigned char **binaries, cl_int *statuses, cl_program *created) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    TRY(check_context_devices(context, count, devices));
    REQUIRE(sizes && binaries, CL_INVALID_VALUE, "there are no binaries");
    cl_program program;
    TRY(program_create(context, FROM_BINARY, count, devices, &program));
    cl_int error = CL_SUCCESS;
    for (cl_uint index = 0; index < count; index++) {
        cl_int status = take_binary(program_part(program, devices[index]), binaries[index], sizes[index]);
        if (statuses) statuses[index] = status;
        if (error == CL_SUCCESS) error = status;
    }
    TRY_OR_RELEASE(program, error);
    *created = program;
    return CL_SUCCESS;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries, cl_int *statuses,
                                     cl_int *error) {
    RETURN_CREATED(cl_program, error, create_from_binaries, context, count, devices, sizes, binaries, statuses);
}

static cl_int create_from_il(cl_context context, const void *il, size_t size, cl_program *created) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    REQUIRE(il && size, CL_INVALID_VALUE, "the module is empty");
    TRY(spirv_check((Bytes){il, size}));
    cl_program program;
    TRY(program_create(context, FROM_IL, 0, NULL, &program));
    TRY_OR_RELEASE(program, append_bytes(&program->text, il, size));
    *created = program;
    return CL_SUCCESS;
}

cl_program clCreateProgramWithIL(cl_context context, const void *il, size_t size, cl_int *error) {
    RETURN_CREATED(cl_program, error, create_from_il, context, il, size);
}

static cl_int set_constant(cl_program program, SpecializationConstant constant) {
    SpecializationConstant *constants = (SpecializationConstant *)program->constants.data;
    REQUIRE(!program->is_building, CL_INVALID_OPERATION, "the program is being built");
    for (size_t index = 0; index < program->constants.size / sizeof constant; index++) {
        if (constants[index].id != constant.id) continue;
        constants[index] = constant;
        return CL_SUCCESS;
    }
    return append_bytes(&program->constants, &constant, sizeof constant);
}

cl_int clSetProgramSpecializationConstant(cl_program program, cl_uint id, size_t size, const void *value) {
    REQUIRE_HANDLE(program, CL_INVALID_PROGRAM);
    REQUIRE(program->origin == FROM_IL, CL_INVALID_PROGRAM, "the program was not created from SPIR-V");
    SpecializationConstant constant = {.id = id, .size = spirv_constant_size(program->text, id)};
    REQUIRE(constant.size && constant.size <= sizeof constant.value, CL_INVALID_SPEC_ID, "no constant has the id %u",
            id);
    REQUIRE(value && size == constant.size, CL_INVALID_VALUE, "constant %u takes a value of %u bytes", id,
            constant.size);
    memcpy(constant.value, value, size);
    return WITH_LOCK(program, set_constant(program, constant));
}

static cl_int gather_built_ins(const char *names, Bytes *text) {
    static const cl_name_version kernels[] = {BUILT_IN_KERNELS};
    static const char *const sources[] = {BUILT_IN_SOURCES};
    bool taken[COUNT(kernels)] = {0};
    do {
        names += strspn(names, "; ");
        size_t length = strcspn(names, "; "), index = 0;
        while (index < COUNT(kernels) &&
               (strncmp(kernels[index].name, names, length) != 0 || kernels[index].name[length]))
            index++;
        REQUIRE(index < COUNT(kernels), CL_INVALID_VALUE, "no built-in kernel is named '%.*s'", (int)length, names);
        if (!taken[index]) TRY(append_bytes(text, sources[index], strlen(sources[index])));
        taken[index] = true;
        names += length;
    } while (names[strspn(names, "; ")]);
    return CL_SUCCESS;
}

static cl_int create_from_built_ins(cl_context context, cl_uint count, const cl_device_id *devices, const char *names,
                                    cl_program *created) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    TRY(check_context_devices(context, count, devices));
    REQUIRE(names, CL_INVALID_VALUE, "the list of names is null");
    cl_program program;
    TRY(program_create(context, FROM_BUILT_INS, count, devices, &program));
    TRY_OR_RELEASE(program, gather_built_ins(names, &program->text));
    cl_int error = build_everywhere(program, "-cl-kernel-arg-info");
    TRY_OR_RELEASE(program, error == CL_SUCCESS || error == CL_OUT_OF_HOST_MEMORY ? error : CL_OUT_OF_RESOURCES);
    *created = program;
    return CL_SUCCESS;
}

cl_program clCreateProgramWithBuiltInKernels(cl_context context, cl_uint count, const cl_device_id *devices,
                                             const char *names, cl_int *error) {
    RETURN_CREATED(cl_program, error, create_from_built_ins, context, count, devices, names);
}

cl_int clSetProgramReleaseCallback(cl_program program, ProgramCallback callback, void *data) {
    REQUIRE_HANDLE(program, CL_INVALID_PROGRAM);
    return refuse(CL_INVALID_OPERATION, "no device runs destructors of a program's variables");
}
