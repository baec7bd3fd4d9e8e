#include "core/program.h"

#include <stdlib.h>

static void destroy_program(void *handle) {
    cl_program program = handle;
    for (ProgramPart *part = program->parts; part < program->parts + program->part_count; part++) {
        free(part->options);
        free(part->log);
        free((void *)part->given_binary.data);
        object_drop(part->build);
    }
    free((void *)program->text.data);
    free((void *)program->constants.data);
    object_drop(program->context);
}

cl_int program_create(cl_context context, Origin origin, cl_uint count, const cl_device_id *devices,
                      cl_program *created) {
    if (!devices) {
        count = context->device_count;
        devices = context->devices;
    }
    cl_program program = object_create(TAG_PROGRAM, sizeof *program + count * sizeof(ProgramPart), destroy_program);
    REQUIRE_ALLOCATED(program);
    program->context = object_hold(context);
    program->origin = origin;
    for (cl_uint index = 0; index < count; index++)
        if (!program_part(program, devices[index]))
            program->parts[program->part_count++] = (ProgramPart){.device = devices[index], .status = CL_BUILD_NONE};
    *created = program;
    return CL_SUCCESS;
}

ProgramPart *program_part(cl_program program, cl_device_id device) {
    for (cl_uint index = 0; index < program->part_count; index++)
        if (program->parts[index].device == device) return &program->parts[index];
    return IS_VALID(device) ? program_part(program, device->parent) : NULL; /* a parent's code serves a sub-device */
}

Bytes part_binary(const ProgramPart *part) { return part->build ? part->build->compiled->binary : part->given_binary; }

cl_uint part_binary_type(const ProgramPart *part) {
    return part->build ? part->build->compiled->binary_type : part->given_type;
}

Build *part_executable(const ProgramPart *part) {
    return part_binary_type(part) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE ? part->build : NULL;
}

Build *program_executable(cl_program program) {
    Build *build = NULL;
    for (cl_uint index = 0; !build && index < program->part_count; index++)
        build = part_executable(&program->parts[index]);
    return build;
}
