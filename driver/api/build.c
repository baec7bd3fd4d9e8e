/* Building, compiling and linking. Each has ended when its call returns, with a callback too. */
#include <stdio.h>

#include "api/program.h"
#include "core/profile.h"
#include "core/progress.h"
#include "core/thread.h"

typedef enum { BUILDING, COMPILING, LINKING } Step;

typedef struct {
    Step step;
    const char *options;
    cl_uint device_count;
    const cl_device_id *devices; /* NULL for all */
    cl_uint input_count;
    const cl_program *inputs; /* headers, or what is linked */
    const char **header_names;
    ProgramCallback callback;
    void *callback_data;
} Order;

static cl_int error_for(CompilerStatus status, Step step, Origin origin) {
    static const struct {
        cl_int failure, options, unavailable;
    } errors[] = {
        [BUILDING] = {CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS, CL_COMPILER_NOT_AVAILABLE},
        [COMPILING] = {CL_COMPILE_PROGRAM_FAILURE, CL_INVALID_COMPILER_OPTIONS, CL_COMPILER_NOT_AVAILABLE},
        [LINKING] = {CL_LINK_PROGRAM_FAILURE, CL_INVALID_LINKER_OPTIONS, CL_LINKER_NOT_AVAILABLE},
    };
    switch (status) {
    case COMPILER_OK: return CL_SUCCESS;
    case COMPILER_INVALID_OPTIONS: return errors[step].options;
    case COMPILER_INVALID_INPUT: return origin == FROM_BINARY ? CL_INVALID_BINARY : errors[step].failure;
    case COMPILER_UNAVAILABLE: return errors[step].unavailable;
    case COMPILER_OUT_OF_MEMORY: return CL_OUT_OF_HOST_MEMORY;
    default: return errors[step].failure;
    }
}

/* The input's compiled object or library for that device, or nothing. `*owner` is held, and keeps the bytes. */
static Bytes link_input(cl_program input, cl_device_id device, Build **owner) {
    pthread_mutex_lock(&input->lock);
    ProgramPart *part = program_part(input, device);
    cl_uint type = part ? part_binary_type(part) : CL_PROGRAM_BINARY_TYPE_NONE;
    bool is_linkable = type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT || type == CL_PROGRAM_BINARY_TYPE_LIBRARY;
    Bytes binary = is_linkable ? part_binary(part) : (Bytes){0};
    if (owner) *owner = is_linkable ? object_hold(part->build) : NULL;
    pthread_mutex_unlock(&input->lock);
    return binary;
}

static CompilerStatus link_part(const Order *order, cl_device_id device, CompiledProgram **compiled, char **log) {
    size_t count = order->input_count;
    Bytes *binaries = malloc(count * (sizeof(Bytes) + sizeof(Build *)));
    if (!binaries) return COMPILER_OUT_OF_MEMORY;
    Build **owners = (Build **)(binaries + count);
    for (size_t index = 0; index < count; index++)
        binaries[index] = link_input(order->inputs[index], device, &owners[index]);
    CompilerStatus status = compiler_link(device->target, binaries, count, order->options, compiled, log);
    for (size_t index = 0; index < count; index++) object_drop(owners[index]);
    free(binaries);
    return status;
}

static CompilerStatus compile_part(const Order *order, const char *target, Bytes source, CompiledProgram **compiled,
                                   char **log) {
    EmbeddedHeader *headers = calloc(order->input_count + 1, sizeof *headers);
    if (!headers) return COMPILER_OUT_OF_MEMORY;
    for (cl_uint index = 0; index < order->input_count; index++)
        headers[index] = (EmbeddedHeader){order->header_names[index], order->inputs[index]->text};
    CompilerStatus status =
        compiler_compile(target, source, order->options, headers, order->input_count, compiled, log);
    free(headers);
    return status;
}

static CompilerStatus run_compiler(const Order *order, cl_program program, const ProgramPart *part,
                                   CompiledProgram **compiled, char **log) {
    const char *target = part->device->target, *options = order->options;
    if (order->step == LINKING) return link_part(order, part->device, compiled, log);
    if (program->origin == FROM_IL)
        return compiler_build_il(target, program->text, program->constants, options, order->step == BUILDING, compiled,
                                 log);
    if (program->origin == FROM_BINARY)
        return compiler_build_binary(target, part->given_binary, options, compiled, log);
    if (order->step == COMPILING) return compile_part(order, target, program->text, compiled, log);
    return compiler_build(target, program->text, options, compiled, log);
}

/* Programs have no names, so each goes by its first kernel. */
static void profile_build(const CompiledProgram *compiled, uint64_t start) {
    const char *name = !compiled ? "(failed)" : compiled->kernel_count ? compiled->kernels[0].name : "(no kernels)";
    profile_span(SPAN_KIND_BUILD, name, start, 0);
}

static cl_int make_part(const Order *order, cl_program program, ProgramPart *part) {
    CompiledProgram *compiled = NULL;
    Build *build = NULL;
    uint64_t start = now();
    char *log = NULL, *options = strdup(order->options ?: "");
    Progress progress;
    progress_begin(&progress, "building", "a program");
    CompilerStatus status = options ? run_compiler(order, program, part, &compiled, &log) : COMPILER_OUT_OF_MEMORY;
    progress_end(&progress);
    profile_build(compiled, start);
    cl_int error = error_for(status, order->step, program->origin);
    if (error == CL_SUCCESS)
        error = build_create(program->context, part->device, compiled, &build);
    else
        refuse(error, "%s", log ?: "the compiler gave no reason");
    /* Whoever runs passes inside a program wants to hear from them, and few programs show their logs. */
    const char *passes = getenv("CRULLER_PASSES");
    if (log && passes && *passes) fputs(log, stderr);

    pthread_mutex_lock(&program->lock);
    ProgramPart old = *part;
    part->status = error == CL_SUCCESS ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
    part->options = options;
    part->log = log;
    part->build = build;
    pthread_mutex_unlock(&program->lock);
    free(old.options);
    free(old.log);
    object_drop(old.build);
    return error;
}

static bool is_ordered(const Order *order, cl_program program, const ProgramPart *part) {
    if (order->step == LINKING) return link_input(order->inputs[0], part->device, NULL).data;
    /* What is built for a device also serves its sub-devices. */
    for (cl_device_id device = part->device; device; device = device->parent)
        for (cl_uint index = 0; index < order->device_count; index++)
            if (order->devices[index] == device || program_part(program, order->devices[index]) == part) return true;
    return !order->devices;
}

static cl_int begin(const Order *order, cl_program program) {
    REQUIRE(!program->is_building, CL_INVALID_OPERATION, "the program is being built");
    REQUIRE(!program->attached_kernels, CL_INVALID_OPERATION, "the program still has kernels");
    program->is_building = true;
    for (ProgramPart *part = program->parts; part < program->parts + program->part_count; part++)
        if (is_ordered(order, program, part)) part->status = CL_BUILD_IN_PROGRESS;
    return CL_SUCCESS;
}

static cl_int make(const Order *order, cl_program program) {
    TRY(WITH_LOCK(program, begin(order, program)));
    cl_int error = CL_SUCCESS;
    for (ProgramPart *part = program->parts; part < program->parts + program->part_count; part++)
        if (part->status == CL_BUILD_IN_PROGRESS) error = make_part(order, program, part) ?: error;
    WITH_LOCK(program, program->is_building = false);
    if (order->callback) order->callback(program, order->callback_data);
    return error;
}

cl_int build_everywhere(cl_program program, const char *options) {
    return make(&(Order){.step = BUILDING, .options = options}, program);
}

static cl_int check_order(const Order *order) {
    REQUIRE(!order->device_count == !order->devices, CL_INVALID_VALUE, "the list of devices and its length disagree");
    REQUIRE(order->callback || !order->callback_data, CL_INVALID_VALUE, "there is user data, but no callback");
    REQUIRE(!order->input_count == !order->inputs, CL_INVALID_VALUE, "the list of programs and its length disagree");
    for (cl_uint index = 0; index < order->input_count; index++)
        REQUIRE_HANDLE(order->inputs[index], CL_INVALID_PROGRAM);
    return CL_SUCCESS;
}

static cl_int check_program(const Order *order, cl_program program) {
    REQUIRE_HANDLE(program, CL_INVALID_PROGRAM);
    TRY(check_order(order));
    for (cl_uint index = 0; index < order->device_count; index++)
        REQUIRE(program_part(program, order->devices[index]), CL_INVALID_DEVICE, "device %u is not the program's",
                index);
    return CL_SUCCESS;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      ProgramCallback callback, void *data) {
    Order order = {BUILDING, options, count, devices, .callback = callback, .callback_data = data};
    TRY(check_program(&order, program));
    REQUIRE(program->origin != FROM_LINK && program->origin != FROM_BUILT_INS, CL_INVALID_OPERATION,
            "the program has no source, IL or binary to build");
    return make(&order, program);
}

cl_int clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                        cl_uint header_count, const cl_program *headers, const char **names, ProgramCallback callback,
                        void *data) {
    Order order = {COMPILING, options, count, devices, header_count, headers, names, callback, data};
    TRY(check_program(&order, program));
    REQUIRE(!header_count == !names, CL_INVALID_VALUE, "the headers' names and their number disagree");
    for (cl_uint index = 0; index < header_count; index++) {
        REQUIRE(names[index], CL_INVALID_VALUE, "header %u has no name", index);
        REQUIRE(headers[index]->origin == FROM_SOURCE, CL_INVALID_OPERATION, "header %u has no source", index);
    }
    REQUIRE(program->origin == FROM_SOURCE || program->origin == FROM_IL, CL_INVALID_OPERATION,
            "the program has no source or IL to compile");
    return make(&order, program);
}

/* A device takes part where all inputs are compiled for it, and is passed over where none is. */
static cl_int check_link_inputs(const Order *order) {
    bool is_wanted = false;
    for (cl_uint device = 0; device < order->device_count; device++) {
        cl_uint found = 0;
        for (cl_uint index = 0; index < order->input_count; index++)
            found += link_input(order->inputs[index], order->devices[device], NULL).data != NULL;
        REQUIRE(!found || found == order->input_count, CL_INVALID_OPERATION,
                "only some inputs are compiled objects or libraries for device %u", device);
        is_wanted |= found;
    }
    REQUIRE(is_wanted, CL_INVALID_OPERATION, "no input is a compiled object or a library");
    return CL_SUCCESS;
}

static cl_int link_programs(cl_context context, Order *order, cl_program *created) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    TRY(check_order(order));
    REQUIRE(order->inputs, CL_INVALID_VALUE, "there is nothing to link");
    if (!order->devices) {
        order->device_count = context->device_count;
        order->devices = context->devices;
    }
    TRY(check_context_devices(context, order->device_count, order->devices));
    TRY(check_link_inputs(order));
    cl_program program;
    TRY(program_create(context, FROM_LINK, order->device_count, order->devices, &program));
    /* A failed link still gives a program, for the sake of its log. The callback sees no other. */
    ProgramCallback callback = order->callback;
    order->callback = NULL;
    cl_int error = make(order, program);
    if (error != CL_LINK_PROGRAM_FAILURE) TRY_OR_RELEASE(program, error);
    *created = program;
    if (callback) callback(program, order->callback_data);
    return error;
}

cl_program clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices, const char *options,
                         cl_uint input_count, const cl_program *inputs, ProgramCallback callback, void *data,
                         cl_int *error) {
    Order order = {LINKING, options, count, devices, input_count, inputs, NULL, callback, data};
    RETURN_CREATED(cl_program, error, link_programs, context, &order);
}

/* The compiler is another process, and holds nothing of the host's. */
cl_int clUnloadCompiler(void) { return CL_SUCCESS; }

cl_int clUnloadPlatformCompiler(cl_platform_id platform) {
    REQUIRE_HANDLE(platform, CL_INVALID_PLATFORM);
    return CL_SUCCESS;
}
