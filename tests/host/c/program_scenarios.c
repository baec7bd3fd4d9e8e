/* Programs of every origin, and their kernels. */
#include "host.h"

enum { ITEMS = 4096, GROUP = 64 };
static _Thread_local int results[ITEMS];
static _Thread_local char text[1 << 16];

static const char TRIPLE[] = "kernel void k(global int *p) { p[get_global_id(0)] = 3 * get_global_id(0); }";

static void check_triples(Session s, cl_program program) {
    cl_kernel kernel = NEW(clCreateKernel, program, "k");
    cl_mem buffer = buffer_of(s, NULL, sizeof results);
    set_memory(kernel, 0, buffer);
    launch(s, kernel, ITEMS);
    read_all(s, buffer, results, sizeof results);
    for (int index = 0; index < ITEMS; index++) CHECK(results[index] == 3 * index);
}

static void one_kernel(Session s) { check_triples(s, build(s, TRIPLE, NULL)); }

static void kernels(Session s) {
    cl_program program = build(s,
                               "global int bias = 7;"
                               "kernel void k(global int *p, local int *shared, int step) {"
                               "    int id = get_local_id(0); shared[id] = id * step; barrier(CLK_LOCAL_MEM_FENCE);"
                               "    p[get_global_id(0)] = shared[(id + 1) % get_local_size(0)] + bias; }"
                               "kernel void other(void) { bias++; }",
                               "-cl-std=CL3.0 -cl-kernel-arg-info");
    cl_kernel both[2];
    OK(clCreateKernelsInProgram(program, 2, both, NULL));
    KEEP(both[0]);
    KEEP(both[1]);
    cl_mem buffer = buffer_of(s, NULL, sizeof results);
    set_memory(both[0], 0, buffer);
    EXPECT(CL_INVALID_KERNEL_ARGS, clEnqueueTask(s.queue, both[0], NO_EVENTS));
    EXPECT(CL_INVALID_ARG_SIZE, clSetKernelArg(both[0], 2, 1, "x"));
    OK(clSetKernelArg(both[0], 1, 4 * GROUP, NULL));
    OK(clSetKernelArg(both[0], 2, 4, &(int){2}));
    cl_kernel clone = NEW(clCloneKernel, both[0]);
    OK(clGetKernelArgInfo(clone, 2, CL_KERNEL_ARG_NAME, sizeof text, text, NULL));
    CHECK(strcmp(text, "step") == 0);
    OK(clEnqueueTask(s.queue, both[1], NO_EVENTS));
    EXPECT(CL_INVALID_WORK_GROUP_SIZE,
           clEnqueueNDRangeKernel(s.queue, clone, 2, NULL, SIZES(128, 128), SIZES(128, 128), NO_EVENTS));
    OK(clEnqueueNDRangeKernel(s.queue, clone, 1, NULL, SIZES(ITEMS), SIZES(GROUP), NO_EVENTS));
    read_all(s, buffer, results, sizeof results);
    for (int index = 0; index < ITEMS; index++) CHECK(results[index] == (index + 1) % GROUP * 2 + 8);
    EXPECT(CL_INVALID_OPERATION, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    CALL(CL_INVALID_KERNEL_NAME, clCreateKernel, program, "absent");
}

/* Long enough to be shared among threads, and to get a hot variant in the background. */
static void hot_kernel(Session s) {
    cl_kernel kernel =
        build_kernel(s, "kernel void k(global uint *p, int n) { uint x = get_global_id(0);"
                        " for (int i = 0; i < n; i++) x = rotate(x, 7u) * 3 + 1; p[get_global_id(0)] = x; }");
    cl_mem buffer = buffer_of(s, NULL, sizeof results);
    set_memory(kernel, 0, buffer);
    OK(clSetKernelArg(kernel, 1, 4, &(int){20000}));
    for (int round = 0; round < 6; round++) launch(s, kernel, ITEMS);
    read_all(s, buffer, results, sizeof results);
    uint32_t x = ITEMS - 1;
    for (int index = 0; index < 20000; index++) x = (x << 7 | x >> 25) * 3 + 1;
    CHECK((uint32_t)results[ITEMS - 1] == x);
}

static void printing(Session s) {
    launch(s,
           build_kernel(s, "kernel void k(void) { printf(\"%s %v2hld %.1f\\n\", \"printed\", (int2)(1, 2), 0.5f); }"),
           2);
    OK(clFinish(s.queue));
}

static cl_program from_binary(Session s, cl_program original) {
    size_t size;
    unsigned char *binary = (unsigned char *)text;
    OK(clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    CHECK(size <= sizeof text);
    OK(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    const unsigned char *list[] = {binary};
    CALL(CL_INVALID_BINARY, clCreateProgramWithBinary, s.context, 1, &s.device, SIZES(size - 1), list, NULL);
    return NEW(clCreateProgramWithBinary, s.context, 1, &s.device, &size, list, NULL);
}

static void binaries(Session s) {
    cl_program program = from_binary(s, build(s, TRIPLE, NULL));
    OK(clBuildProgram(program, 1, &s.device, NULL, NULL, NULL));
    check_triples(s, program);
}

static cl_program from_source(Session s, const char *source) {
    return NEW(clCreateProgramWithSource, s.context, 1, &source, NULL);
}

static void compile_and_link(Session s) {
    cl_program header = from_source(s, "int triple(int);");
    cl_program helper = from_source(s, "int triple(int x) { return 3 * x; }");
    cl_program user =
        from_source(s, "#include \"triple.h\"\n"
                       "kernel void k(global int *p) { p[get_global_id(0)] = triple(get_global_id(0)); }");
    OK(clCompileProgram(helper, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    OK(clCompileProgram(user, 0, NULL, NULL, 1, &header, (const char *[]){"triple.h"}, NULL, NULL));
    cl_program library = NEW(clLinkProgram, s.context, 0, NULL, "-create-library", 1, &helper, NULL, NULL);
    cl_program inputs[] = {user, from_binary(s, library)};
    check_triples(s, NEW(clLinkProgram, s.context, 0, NULL, NULL, 2, inputs, NULL, NULL));
    CALL(CL_LINK_PROGRAM_FAILURE, clLinkProgram, s.context, 0, NULL, NULL, 1, &user, NULL, NULL);
    CALL(CL_INVALID_OPERATION, clLinkProgram, s.context, 0, NULL, NULL, 1, &header, NULL, NULL);
}

static void failed_builds(Session s) {
    cl_program program =
        from_source(s, "kernel void k(global int *p) { p[get_global_id(0)] = FACTOR * get_global_id(0); }");
    EXPECT(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    OK(clGetProgramBuildInfo(program, s.device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL));
    OK(strstr(text, "FACTOR") ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE);
    CALL(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, program, "k");
    EXPECT(CL_INVALID_BUILD_OPTIONS, clBuildProgram(program, 0, NULL, "-no-such-option", NULL, NULL));
    EXPECT(CL_COMPILE_PROGRAM_FAILURE, clCompileProgram(program, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "-DFACTOR=2", NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "-DFACTOR=3", NULL, NULL));
    check_triples(s, program);
    CALL(CL_INVALID_VALUE, clCreateProgramWithIL, s.context, "not SPIR-V, at any rate.", 24);
}

static void built_in_kernels(Session s) {
    cl_program program =
        NEW(clCreateProgramWithBuiltInKernels, s.context, 1, &s.device, "transpose_float;copy_rectangle");
    cl_kernel kernel = NEW(clCreateKernel, program, "transpose_float");
    cl_mem target = buffer_of(s, NULL, 24);
    set_memory(kernel, 0, buffer_of(s, (float[]){1, 2, 3, 4, 5, 6}, 24));
    set_memory(kernel, 1, target);
    OK(clSetKernelArg(kernel, 2, 4, &(int){2}));
    OK(clSetKernelArg(kernel, 3, 4, &(int){3}));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 2, NULL, SIZES(2, 3), NULL, NO_EVENTS));
    read_all(s, target, results, 24);
    CHECK(memcmp(results, (float[]){1, 4, 2, 5, 3, 6}, 24) == 0);
    CALL(CL_INVALID_VALUE, clCreateProgramWithBuiltInKernels, s.context, 1, &s.device, "transpose_float;absent");
}

static void spirv(Session s) {
    /* kernel void k(global int *p) { *p = specialisation constant 1; } */
    static const uint32_t module[] = {
        0x7230203, 0x10000, 0, 9, 0, 0x20011, 4, 0x20011, 6, 0x3000e, 2, 2, 0x4000f, 6, 1, 107, 0x40047, 2, 1, 1,
        0x20013, 3, 0x40015, 4, 32, 0, 0x40020, 5, 5, 4, 0x40021, 6, 3, 5, 0x40032, 4, 2, 0, 0x50036, 3, 1, 0, 6,
        0x30037, 5, 7, 0x200f8, 8, 0x3003e, 7, 2, 0x100fd, 0x10038,
    };
    cl_program program = NEW(clCreateProgramWithIL, s.context, module, sizeof module);
    EXPECT(CL_INVALID_SPEC_ID, clSetProgramSpecializationConstant(program, 2, 4, &(int){5}));
    OK(clSetProgramSpecializationConstant(program, 1, 4, &(int){5}));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = NEW(clCreateKernel, program, "k");
    cl_mem buffer = buffer_of(s, NULL, 4);
    set_memory(kernel, 0, buffer);
    launch(s, kernel, 1);
    read_all(s, buffer, results, 4);
    CHECK(results[0] == 5);
    CALL(CL_INVALID_VALUE, clCreateProgramWithIL, s.context, module, 7);
}

/* Each answer goes into a block of exactly its size, and is refused by a smaller one. */
#define ASK_ALL(first, last, function, ...)                                         \
    for (cl_uint name = first; name <= last; name++) {                              \
        size_t size;                                                                \
        cl_int code = function(__VA_ARGS__, name, 0, NULL, &size);                  \
        if (name == first) OK(code);                                                \
        if (code != CL_SUCCESS || !size) continue;                                  \
        void *answer = calloc(size, 1);                                             \
        cl_int cramped = function(__VA_ARGS__, name, size - 1, answer, NULL);       \
        code = function(__VA_ARGS__, name, size, answer, NULL);                     \
        free(answer);                                                               \
        EXPECT(CL_INVALID_VALUE, cramped);                                          \
        OK(code);                                                                   \
    }

static void queries(Session s) {
    cl_program program = build(s, TRIPLE, "-cl-kernel-arg-info");
    cl_kernel kernel = NEW(clCreateKernel, program, "k");
    cl_mem image = NEW(clCreateImage2D, s.context, 0, (&(cl_image_format){CL_R, CL_FLOAT}), 4, 4, 0, NULL);
    cl_sampler sampler = NEW(clCreateSampler, s.context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR);
    cl_event event = NEW(clCreateUserEvent, s.context);
    ASK_ALL(CL_PLATFORM_PROFILE, CL_PLATFORM_ICD_SUFFIX_KHR, clGetPlatformInfo, NULL);
    ASK_ALL(CL_DEVICE_TYPE, CL_DEVICE_SPIRV_CAPABILITIES, clGetDeviceInfo, s.device);
    ASK_ALL(CL_CONTEXT_REFERENCE_COUNT, CL_CONTEXT_NUM_DEVICES, clGetContextInfo, s.context);
    ASK_ALL(CL_QUEUE_CONTEXT, CL_QUEUE_PROPERTIES_ARRAY, clGetCommandQueueInfo, s.queue);
    ASK_ALL(CL_MEM_TYPE, CL_MEM_PROPERTIES, clGetMemObjectInfo, image);
    ASK_ALL(CL_IMAGE_FORMAT, CL_IMAGE_NUM_SAMPLES, clGetImageInfo, image);
    ASK_ALL(CL_SAMPLER_REFERENCE_COUNT, CL_SAMPLER_PROPERTIES, clGetSamplerInfo, sampler);
    ASK_ALL(CL_EVENT_COMMAND_QUEUE, CL_EVENT_CONTEXT, clGetEventInfo, event);
    ASK_ALL(CL_PROGRAM_REFERENCE_COUNT, CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, clGetProgramInfo, program);
    ASK_ALL(CL_PROGRAM_BUILD_STATUS, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, clGetProgramBuildInfo, program,
            s.device);
    ASK_ALL(CL_KERNEL_FUNCTION_NAME, CL_KERNEL_ATTRIBUTES, clGetKernelInfo, kernel);
    ASK_ALL(CL_KERNEL_ARG_ADDRESS_QUALIFIER, CL_KERNEL_ARG_NAME, clGetKernelArgInfo, kernel, 0);
    ASK_ALL(CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_PRIVATE_MEM_SIZE, clGetKernelWorkGroupInfo, kernel, s.device);
}

const Scenario program_scenarios[] = {
    {"one_kernel", one_kernel},
    {"kernels", kernels},
    {"hot_kernel", hot_kernel},
    {"printing", printing},
    {"binaries", binaries},
    {"compile_and_link", compile_and_link},
    {"failed_builds", failed_builds},
    {"built_in_kernels", built_in_kernels},
    {"spirv", spirv},
    {"queries", queries},
    {0},
};
