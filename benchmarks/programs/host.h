/* What the programs share. Each is run as PROGRAM KERNELS.cl CPU|GPU PLATFORM, and exits with 0 if its result is right.
 * An empty PLATFORM stands for the first that has such a device. */
#pragma once

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opencl.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define OK(call) REQUIRE((call) == CL_SUCCESS)
#define SWAP(a, b)                \
    do {                          \
        __typeof__(a) kept = (a); \
        (a) = (b);                \
        (b) = kept;               \
    } while (0)

/* Sizes that are left out are 0: the range then has one dimension, or the driver chooses the groups. */
typedef struct {
    size_t global[2], local[2];
} Range;

static cl_context context;
static cl_command_queue queue;
static cl_program program;

static inline void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, what);
    exit(1);
}

static inline cl_device_id find_device(cl_bitfield type, const char *wanted) {
    enum { MOST_PLATFORMS = 32 };
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count;
    OK(clGetPlatformIDs(MOST_PLATFORMS, platforms, &count));
    cl_device_id device = NULL;
    for (cl_uint index = 0; !device && index < count && index < MOST_PLATFORMS; index++) {
        char name[256];
        OK(clGetPlatformInfo(platforms[index], CL_PLATFORM_NAME, sizeof name, name, NULL));
        if (!*wanted || strcmp(name, wanted) == 0) clGetDeviceIDs(platforms[index], type, 1, &device, NULL);
    }
    REQUIRE(device);
    return device;
}

static inline void open_program(int count, char **words) {
    static char text[1 << 16];
    REQUIRE(count == 4);
    FILE *file = fopen(words[1], "r");
    REQUIRE(file && fread(text, 1, sizeof text - 1, file) && feof(file));
    fclose(file);
    cl_device_id device = find_device(strcmp(words[2], "GPU") ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU, words[3]);
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(queue = clCreateCommandQueue(context, device, 0, NULL));
    REQUIRE(program = clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, NULL));
    if (clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS) return;
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL));
    fputs(text, stderr);
    exit(1);
}

static inline cl_kernel kernel_named(const char *name) {
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    REQUIRE(kernel);
    return kernel;
}

/* Of 32-bit elements, as all here are. `contents` may be null. */
static inline cl_mem new_buffer(size_t elements, void *contents) {
    cl_mem buffer = clCreateBuffer(context, contents ? CL_MEM_COPY_HOST_PTR : 0, 4 * elements, contents, NULL);
    REQUIRE(buffer);
    return buffer;
}

static inline void read_buffer(cl_mem buffer, size_t elements, void *contents) {
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4 * elements, contents, 0, NULL, NULL));
}

static inline void write_buffer(cl_mem buffer, size_t elements, const void *contents) {
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4 * elements, contents, 0, NULL, NULL));
}

static inline void clear_buffer(cl_mem buffer, size_t elements) {
    OK(clEnqueueFillBuffer(queue, buffer, &(int){0}, 4, 0, 4 * elements, 0, NULL, NULL));
}

/* `kinds` has a letter for each argument: b for a buffer, i for an int and f for a float. */
static inline void launch(cl_kernel kernel, Range range, const char *kinds, ...) {
    va_list values;
    va_start(values, kinds);
    for (cl_uint index = 0; kinds[index]; index++) {
        if (kinds[index] == 'b') OK(clSetKernelArg(kernel, index, sizeof(cl_mem), &(cl_mem){va_arg(values, cl_mem)}));
        if (kinds[index] == 'i') OK(clSetKernelArg(kernel, index, sizeof(int), &(int){va_arg(values, int)}));
        if (kinds[index] == 'f') OK(clSetKernelArg(kernel, index, sizeof(float), &(float){va_arg(values, double)}));
    }
    va_end(values);
    const size_t *local = range.local[0] ? range.local : NULL;
    OK(clEnqueueNDRangeKernel(queue, kernel, range.global[1] ? 2 : 1, NULL, range.global, local, 0, NULL, NULL));
}

static inline uint32_t random_bits(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005ul + 1442695040888963407ul;
    return state >> 32;
}

/* From -1 to 1. */
static inline float random_float(void) { return (int32_t)random_bits() * 0x1p-31f; }
