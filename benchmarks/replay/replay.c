/* Prints the time of one of many small launches, when each is enqueued and when a command buffer replays them. */
#include <time.h>

#include "../programs/host.h"

enum { ITEMS = 64, LAUNCHES = 100 };
static const double SECONDS_EACH = 1;
static const size_t SIZE = ITEMS;

#define EXTENSION(name) ((__typeof__(name) *)extension_function(#name))

static cl_kernel kernel;
static cl_command_buffer_khr recording;
static __typeof__(clEnqueueCommandBufferKHR) *enqueue_recording;
static cl_uint expected;

static void *extension_function(const char *name) {
    cl_device_id device;
    cl_platform_id platform;
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    REQUIRE(function);
    return function;
}

static double seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void record(void) {
    REQUIRE(recording = EXTENSION(clCreateCommandBufferKHR)(1, &queue, NULL, NULL));
    for (cl_uint step = 0; step < LAUNCHES; step++) {
        OK(clSetKernelArg(kernel, 1, sizeof step, &step));
        OK(EXTENSION(clCommandNDRangeKernelKHR)(recording, NULL, NULL, kernel, 1, NULL, &SIZE, &SIZE, 0, NULL, NULL,
                                                NULL));
    }
    OK(EXTENSION(clFinalizeCommandBufferKHR)(recording));
    enqueue_recording = EXTENSION(clEnqueueCommandBufferKHR);
}

static void enqueue_each(void) {
    for (cl_uint step = 0; step < LAUNCHES; step++) {
        OK(clSetKernelArg(kernel, 1, sizeof step, &step));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &SIZE, &SIZE, 0, NULL, NULL));
    }
}

static void replay(void) { OK(enqueue_recording(0, NULL, recording, 0, NULL, NULL)); }

/* The best round's, up to the end of its last launch. */
static double nanoseconds_each(void (*round)(void)) {
    double best = INFINITY;
    for (double first = seconds(), start; (start = seconds()) < first + SECONDS_EACH;) {
        round();
        OK(clFinish(queue));
        best = fmin(best, seconds() - start);
        expected += LAUNCHES * (LAUNCHES - 1) / 2;
    }
    return best / LAUNCHES * 1e9;
}

int main(int count, char **words) {
    cl_uint state[ITEMS] = {0};
    open_program(count, words);
    kernel = kernel_named("advance");
    cl_mem buffer = new_buffer(ITEMS, state);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    record();
    nanoseconds_each(enqueue_each); /* while the best code is made */
    double enqueued = nanoseconds_each(enqueue_each), replayed = nanoseconds_each(replay);
    read_buffer(buffer, ITEMS, state);
    for (int item = 0; item < ITEMS; item++) REQUIRE(state[item] == expected);
    printf("%.0f ns enqueued, %.0f ns replayed\n", enqueued, replayed);
}
