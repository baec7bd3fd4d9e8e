#include <stdio.h>

#include "api/program.h"

static cl_int answer_binaries(Answer answer, cl_program program) {
    size_t size = program->part_count * sizeof(char *);
    REQUIRE(!answer.value || answer.capacity >= size, CL_INVALID_VALUE, "there must be a pointer for each device");
    for (cl_uint index = 0; answer.value && index < program->part_count; index++) {
        Bytes binary = part_binary(&program->parts[index]);
        char *place = ((char **)answer.value)[index];
        if (place && binary.size && program->origin != FROM_BUILT_INS) memcpy(place, binary.data, binary.size);
    }
    if (answer.size) *answer.size = size;
    return CL_SUCCESS;
}

static cl_int answer_kernel_names(Answer answer, const CompiledProgram *compiled) {
    size_t size = 1;
    for (uint32_t index = 0; index < compiled->kernel_count; index++) size += strlen(compiled->kernels[index].name) + 1;
    char *names = calloc(size, 1), *end = names;
    REQUIRE_ALLOCATED(names);
    for (uint32_t index = 0; index < compiled->kernel_count; index++)
        end = stpcpy(stpcpy(end, index ? ";" : ""), compiled->kernels[index].name);
    cl_int error = ANSWER_STRING(names);
    free(names);
    return error;
}

static cl_int answer_of_executable(Answer answer, cl_program program, cl_uint name) {
    Build *build = program_executable(program);
    REQUIRE(build, CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built");
    if (name == CL_PROGRAM_NUM_KERNELS) return ANSWER(size_t, build->compiled->kernel_count);
    return name == CL_PROGRAM_KERNEL_NAMES ? answer_kernel_names(answer, build->compiled) : ANSWER(cl_bool, CL_FALSE);
}

static cl_int answer_of_program(Answer answer, cl_program program, cl_uint name) {
    cl_uint count = program->part_count;
    cl_device_id devices[count];
    size_t sizes[count];
    for (cl_uint index = 0; index < count; index++) {
        devices[index] = program->parts[index].device;
        sizes[index] = program->origin == FROM_BUILT_INS ? 0 : part_binary(&program->parts[index]).size;
    }
    Bytes text = program->text;
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT: return ANSWER(cl_uint, object_references(program));
    case CL_PROGRAM_CONTEXT: return ANSWER(cl_context, program->context);
    case CL_PROGRAM_NUM_DEVICES: return ANSWER(cl_uint, count);
    case CL_PROGRAM_DEVICES: return ANSWER_ARRAY(devices, count);
    case CL_PROGRAM_SOURCE:
        return program->origin == FROM_SOURCE ? answer_bytes(answer, text.data, text.size + 1) : ANSWER_STRING("");
    case CL_PROGRAM_IL: return answer_bytes(answer, text.data, program->origin == FROM_IL ? text.size : 0);
    case CL_PROGRAM_BINARY_SIZES: return ANSWER_ARRAY(sizes, count);
    case CL_PROGRAM_BINARIES: return answer_binaries(answer, program);
    case CL_PROGRAM_NUM_KERNELS:
    case CL_PROGRAM_KERNEL_NAMES:
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: return answer_of_executable(answer, program, name);
    default: return UNKNOWN_QUERY(name);
    }
}

cl_int clGetProgramInfo(cl_program program, cl_uint name, size_t capacity, void *value, size_t *size) {
    REQUIRE_HANDLE(program, CL_INVALID_PROGRAM);
    return WITH_LOCK(program, answer_of_program((Answer){capacity, value, size}, program, name));
}

static cl_int answer_log(Answer answer, const ProgramPart *part) {
    const char *code_log = part->build ? part->build->code_log : NULL;
    char *log;
    REQUIRE_ALLOCATED(asprintf(&log, "%s%s", part->log ?: "", code_log ?: "") >= 0);
    cl_int error = ANSWER_STRING(log);
    free(log);
    return error;
}

static cl_int answer_of_part(Answer answer, const ProgramPart *part, cl_uint name) {
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS: return ANSWER(cl_int, part->status);
    case CL_PROGRAM_BUILD_OPTIONS: return ANSWER_STRING(part->options ?: "");
    case CL_PROGRAM_BUILD_LOG: return answer_log(answer, part);
    case CL_PROGRAM_BINARY_TYPE: return ANSWER(cl_uint, part_binary_type(part));
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
        return ANSWER(size_t, part->build ? part->build->compiled->variable_bytes : 0);
    default: return UNKNOWN_QUERY(name);
    }
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_uint name, size_t capacity, void *value,
                             size_t *size) {
    REQUIRE_HANDLE(program, CL_INVALID_PROGRAM);
    REQUIRE(context_device_index(program->context, device) >= 0, CL_INVALID_DEVICE, "the device is not the context's");
    const ProgramPart *part = program_part(program, device) ?: &(ProgramPart){.status = CL_BUILD_NONE};
    return WITH_LOCK(program, answer_of_part((Answer){capacity, value, size}, part, name));
}
