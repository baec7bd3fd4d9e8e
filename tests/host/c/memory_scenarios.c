/* Buffers, rectangles, images, samplers and shared memory. Memory that commands use is static: it outlasts a failure.
 */
#include "host.h"

enum { SIDE = 32, AREA = SIDE * SIDE };
static _Thread_local int numbers[AREA], results[AREA];

static cl_mem counting_buffer(Session session) {
    for (int index = 0; index < AREA; index++) numbers[index] = index;
    memset(results, 0, sizeof results);
    return buffer_of(session, numbers, sizeof numbers);
}

static void count_destruction(cl_mem memory, void *counter) { ++*(atomic_int *)counter; }

static void buffers(Session s) {
    cl_mem whole = counting_buffer(s), other = NEW(clCreateBuffer, s.context, CL_MEM_USE_HOST_PTR, 1024, results);
    cl_mem part = NEW(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){128, 1024}));
    static atomic_int destroyed;
    OK(clSetMemObjectDestructorCallback(whole, count_destruction, &destroyed));
    OK(clEnqueueFillBuffer(s.queue, part, &(int){-1}, 4, 4, 8, NO_EVENTS));
    OK(clEnqueueWriteBuffer(s.queue, part, CL_FALSE, 12, 4, &numbers[7], NO_EVENTS));
    OK(clEnqueueCopyBuffer(s.queue, part, other, 0, 0, 1024, NO_EVENTS));
    OK(clEnqueueMigrateMemObjects(s.queue, 1, &other, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    int *view = NEW(clEnqueueMapBuffer, s.queue, other, CL_TRUE, CL_MAP_READ, 0, 20, NO_EVENTS);
    CHECK(memcmp(view, (int[]){32, -1, -1, 7, 36}, 20) == 0);
    OK(clEnqueueUnmapMemObject(s.queue, other, view, NO_EVENTS));
    EXPECT(CL_INVALID_VALUE, clEnqueueUnmapMemObject(s.queue, other, view, NO_EVENTS));
    NEW(clEnqueueMapBuffer, s.queue, whole, CL_FALSE, CL_MAP_WRITE, 0, 4, NO_EVENTS); /* released while mapped */

    EXPECT(CL_INVALID_VALUE, clEnqueueReadBuffer(s.queue, part, CL_TRUE, SIZE_MAX, 2, results, NO_EVENTS));
    EXPECT(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(s.queue, whole, part, 0, 0, 256, NO_EVENTS));
    EXPECT(CL_INVALID_EVENT_WAIT_LIST, clEnqueueCopyBuffer(s.queue, whole, other, 0, 0, 4, 1, NULL, NULL));
    EXPECT(CL_INVALID_MEM_OBJECT, clRetainMemObject((cl_mem)s.queue));
    CALL(CL_INVALID_BUFFER_SIZE, clCreateBuffer, s.context, 0, SIZE_MAX, NULL);
}

static void large_buffers(Session s) {
    enum { LARGE = 24 << 20 };
    cl_mem first = buffer_of(s, NULL, LARGE), second = buffer_of(s, NULL, LARGE);
    OK(clEnqueueFillBuffer(s.queue, first, (int[]){1, 2}, 8, 0, LARGE, NO_EVENTS));
    OK(clEnqueueCopyBuffer(s.queue, first, second, 4, 0, LARGE - 4, NO_EVENTS));
    OK(clEnqueueReadBuffer(s.queue, second, CL_TRUE, LARGE - 12, 8, results, NO_EVENTS));
    CHECK(results[0] == 1 && results[1] == 2);
}

static void rectangles(Session s) {
    cl_mem buffer = counting_buffer(s);
    const size_t row = 4 * SIDE, *zero = SIZES(0, 0, 0), *region = SIZES(8, 2, 2);
    OK(clEnqueueCopyBufferRect(s.queue, buffer, buffer, zero, SIZES(8, 0, 0), region, row, 4 * row, row, 4 * row,
                               NO_EVENTS));
    OK(clEnqueueWriteBufferRect(s.queue, buffer, CL_FALSE, SIZES(12, 1, 1), SIZES(36, 0, 0), SIZES(4, 1, 1), row,
                                4 * row, 0, 0, numbers, NO_EVENTS));
    OK(clEnqueueReadBufferRect(s.queue, buffer, CL_TRUE, SIZES(8, 0, 0), zero, region, row, 4 * row, 0, 0, results,
                               NO_EVENTS));
    CHECK(memcmp(results, (int[]){0, 1, 32, 33, 128, 129, 160, 9, 0}, 36) == 0);
    EXPECT(CL_MEM_COPY_OVERLAP,
           clEnqueueCopyBufferRect(s.queue, buffer, buffer, zero, SIZES(4, 1, 0), region, row, 0, row, 0, NO_EVENTS));
    EXPECT(CL_INVALID_VALUE, clEnqueueReadBufferRect(s.queue, buffer, CL_TRUE, SIZES(0, 1ul << 57, 0), zero, region,
                                                     row, 0, 0, 0, results, NO_EVENTS));
}

static const cl_image_format INTEGERS = {CL_R, CL_SIGNED_INT32};

static void exercise_image(Session s, cl_image_desc description, const size_t *region) {
    const size_t *zero = SIZES(0, 0, 0), *one = SIZES(1, 1, 1), count = region[0] * region[1] * region[2];
    cl_mem buffer = counting_buffer(s), image = NEW(clCreateImage, s.context, 0, &INTEGERS, &description, NULL);
    OK(clEnqueueCopyBufferToImage(s.queue, buffer, image, 0, zero, region, NO_EVENTS));
    OK(clEnqueueFillImage(s.queue, image, (int[]){-5, 0, 0, 0}, zero, one, NO_EVENTS));
    OK(clEnqueueCopyImage(s.queue, image, image, zero, SIZES(1, 0, 0), one, NO_EVENTS));
    OK(clEnqueueWriteImage(s.queue, image, CL_FALSE, SIZES(2, 0, 0), one, 0, 0, &numbers[99], NO_EVENTS));
    OK(clEnqueueCopyImageToBuffer(s.queue, image, buffer, zero, region, 0, NO_EVENTS));
    OK(clEnqueueReadImage(s.queue, image, CL_TRUE, zero, region, 0, 0, results, NO_EVENTS));
    CHECK(results[1] == -5 && results[2] == 99 && results[count - 1] == (int)count - 1);
    size_t pitches[2];
    int *view = NEW(clEnqueueMapImage, s.queue, image, CL_TRUE, CL_MAP_READ, SIZES(2, 0, 0), one, pitches, pitches + 1,
                    NO_EVENTS);
    CHECK(*view == 99);
    OK(clEnqueueUnmapMemObject(s.queue, image, view, NO_EVENTS));
    EXPECT(CL_INVALID_VALUE,
           clEnqueueReadImage(s.queue, image, CL_TRUE, SIZES(1, 0, 0), region, 0, 0, results, NO_EVENTS));
    OK(clFinish(s.queue));
}

static void images(Session s) {
    cl_mem store = buffer_of(s, NULL, 1024);
    exercise_image(s, (cl_image_desc){CL_MEM_OBJECT_IMAGE1D, .image_width = 9}, SIZES(9, 1, 1));
    exercise_image(s, (cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 9, .mem_object = store}, SIZES(9, 1, 1));
    exercise_image(s, (cl_image_desc){CL_MEM_OBJECT_IMAGE1D_ARRAY, 9, .image_array_size = 3}, SIZES(9, 3, 1));
    exercise_image(s, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 9, .image_height = 5}, SIZES(9, 5, 1));
    exercise_image(s, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 9, 5, .image_row_pitch = 48, .mem_object = store},
                   SIZES(9, 5, 1));
    exercise_image(s, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D_ARRAY, 9, 5, .image_array_size = 3}, SIZES(9, 5, 3));
    exercise_image(s, (cl_image_desc){CL_MEM_OBJECT_IMAGE3D, 9, 5, .image_depth = 3}, SIZES(9, 5, 3));
    CALL(CL_INVALID_IMAGE_SIZE, clCreateImage2D, s.context, 0, &INTEGERS, 0, 1, 0, NULL);
    CALL(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateImage3D, s.context, 0, NULL, 2, 2, 2, 0, 0, NULL);
}

static void image_kernels(Session s) {
    cl_kernel kernel =
        build_kernel(s, "kernel void k(read_only image1d_buffer_t a, read_only image1d_array_t b,"
                        "              sampler_t s, write_only image2d_t c) { int x = get_global_id(0);"
                        " write_imagei(c, (int2)(x, 0), read_imagei(a, x) + read_imagei(b, s, (int2)(x + 1, 1))); }");
    cl_image_desc line = {CL_MEM_OBJECT_IMAGE1D_BUFFER, SIDE, .mem_object = counting_buffer(s)};
    cl_image_desc layers = {CL_MEM_OBJECT_IMAGE1D_ARRAY, SIDE, .image_array_size = 2};
    cl_mem plane = NEW(clCreateImage2D, s.context, 0, &INTEGERS, SIDE, 1, 0, NULL);
    cl_properties properties[] = {CL_SAMPLER_NORMALIZED_COORDS, 0, CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP, 0};
    cl_sampler sampler = NEW(clCreateSamplerWithProperties, s.context, properties);
    set_memory(kernel, 0, NEW(clCreateImage, s.context, 0, &INTEGERS, &line, NULL));
    set_memory(kernel, 1, NEW(clCreateImage, s.context, CL_MEM_COPY_HOST_PTR, &INTEGERS, &layers, numbers));
    OK(clSetKernelArg(kernel, 2, sizeof sampler, &sampler));
    set_memory(kernel, 3, plane);
    launch(s, kernel, SIDE);
    OK(clEnqueueReadImage(s.queue, plane, CL_TRUE, SIZES(0, 0, 0), SIZES(SIDE, 1, 1), 0, 0, results, NO_EVENTS));
    for (int x = 0; x < SIDE; x++) CHECK(results[x] == x + (x + 1 < SIDE ? SIDE + x + 1 : 0));
    CALL(CL_INVALID_VALUE, clCreateSampler, s.context, CL_TRUE, CL_FILTER_LINEAR, CL_FILTER_LINEAR);
}

static void shared_memory(Session s) {
    int *shared = keep_svm(s.context, clSVMAlloc(s.context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 256, 0));
    cl_kernel kernel = build_kernel(s, "kernel void k(global int *p) { atomic_add(p, p[1]); }");
    OK(clEnqueueSVMMemFill(s.queue, shared, &(int){3}, 4, 256, NO_EVENTS));
    OK(clSetKernelArgSVMPointer(kernel, 0, shared + 2));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof shared, &shared));
    launch(s, kernel, 100);
    OK(clEnqueueSVMMigrateMem(s.queue, 1, (const void **)&shared, SIZES(256), 0, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(s.queue, CL_FALSE, shared, shared + 2, 8, NO_EVENTS));
    OK(clEnqueueSVMMap(s.queue, CL_TRUE, CL_MAP_READ, shared, 4, NO_EVENTS));
    CHECK(shared[0] == 303);
    OK(clEnqueueSVMUnmap(s.queue, shared, NO_EVENTS));
    EXPECT(CL_MEM_COPY_OVERLAP, clEnqueueSVMMemcpy(s.queue, CL_TRUE, shared, shared + 1, 8, NO_EVENTS));
    CALL(CL_INVALID_BUFFER_SIZE, clCreateBuffer, s.context, CL_MEM_USE_HOST_PTR, 256, shared + 1);
    clSVMFree(s.context, shared + 1); /* not an allocation, so nothing happens */

    void *spare = clSVMAlloc(s.context, 0, 1, 0);
    cl_int code = clEnqueueSVMFree(s.queue, 1, &spare, NULL, NULL, NO_EVENTS);
    if (code != CL_SUCCESS) clSVMFree(s.context, spare);
    OK(code);
}

const Scenario memory_scenarios[] = {
    {"buffers", buffers},
    {"large_buffers", large_buffers},
    {"rectangles", rectangles},
    {"images", images},
    {"image_kernels", image_kernels},
    {"shared_memory", shared_memory},
    {0},
};
