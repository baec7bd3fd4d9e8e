/* What the C host programs share. A scenario stops at its first failed call, and what it kept is then released. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "opencl.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SIZES(...) ((size_t[]){__VA_ARGS__})
#define NO_EVENTS 0, NULL, NULL

/* A wrong result: it ends the program, even where calls are being made to fail. */
#define CHECK(condition) ((condition) ? (void)0 : die(__FILE__, __LINE__, #condition))
#define EXPECT(code, call) expect(code, call, __FILE__, __LINE__)
#define OK(call) EXPECT(CL_SUCCESS, call)

/* For calls whose last parameter receives the error. The scenario keeps the new object until it ends. */
#define CALL(code, function, ...)                                     \
    ({                                                                \
        cl_int error_ = 1;                                            \
        __auto_type result_ = function(__VA_ARGS__, &error_);         \
        _Generic(result_, void *: ignore, default: keep)(result_, RELEASER(result_)); \
        EXPECT(code, error_);                                         \
        result_;                                                      \
    })
#define NEW(function, ...) CALL(CL_SUCCESS, function, __VA_ARGS__)
#define KEEP(handle) keep(handle, RELEASER(handle))

#define RELEASER(handle)                                                                                         \
    _Generic((handle), cl_context: clReleaseContext, cl_command_queue: clReleaseCommandQueue,                     \
             cl_mem: clReleaseMemObject, cl_program: clReleaseProgram, cl_kernel: clReleaseKernel,                \
             cl_event: clReleaseEvent, cl_sampler: clReleaseSampler, cl_device_id: clReleaseDevice, default: NULL)

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} Session;

typedef struct {
    const char *name;
    void (*run)(Session session);
} Scenario;

/* Each list ends with an empty entry. */
extern const Scenario memory_scenarios[], queue_scenarios[], program_scenarios[];
const Scenario *find_scenario(const char *name);

/* Runs it with a new context and queue. Returns the first unexpected code, or CL_SUCCESS. */
cl_int attempt(const Scenario *scenario);
void run_scenario(const char *name);

_Noreturn void die(const char *file, int line, const char *what);
void expect(cl_int wanted, cl_int got, const char *file, int line);
void keep(void *handle, void *release);
static inline void ignore(void *handle, void *release) {}
void *keep_svm(cl_context context, void *address);
/* Sends a command's event to a place from which it is released at the scenario's end. */
cl_event *kept_event(void);
/* Returns once a callback has raised the counter that far. */
void await_count(atomic_int *counter, int count);

int count_entries(const char *folder);
void *driver_symbol(const char *name);
cl_device_id first_device(void);
cl_program build(Session session, const char *source, const char *options);
cl_kernel build_kernel(Session session, const char *source);
cl_mem buffer_of(Session session, void *contents, size_t size);
void set_memory(cl_kernel kernel, cl_uint index, cl_mem memory);
void launch(Session session, cl_kernel kernel, size_t items);
void read_all(Session session, cl_mem buffer, void *contents, size_t size);

int faults_main(char **arguments);
int sequences_main(char **arguments);
int process_main(char **arguments);
int parsers_main(char **arguments);
int serve_main(char **arguments);

static inline uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005ul + 1442695040888963407ul;
    return *state >> 33;
}
