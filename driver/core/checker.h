/* What the driver tells a checker, and asks of it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "abi.h"
#include "checking.h"
#include "opencl.h"

typedef struct Command Command;
typedef struct LaunchCommand LaunchCommand;
typedef struct Mapping Mapping;

/* A kernel's code for the CPU. */
typedef void KernelEntry(const Launch *launch, void *arena, uint64_t first_group, uint64_t end_group);

/* Only `enter`, `destroyed`, `unlisted` and `ended` are called while it is not checking. */
typedef struct {
    atomic_uint checks;          /* `Check` flags, or 0 between two sessions */
    cl_bitfield unsupported_svm; /* CL_DEVICE_SVM_ bits that a checked device must not offer */

    /* Notes where the application is, for all that this thread's call goes on to do. */
    void (*enter)(void);
    /* The same for a kernel's call: the application is where it enqueued the command. */
    void (*enter_from_kernel)(const Command *command);
    void (*refusal)(cl_int code, const char *reason);
    /* The application asks for a property of a device or a kernel. */
    void (*asked)(cl_uint name);
    /* The bytes that the application may use, which are fewer than all for memory from a pool. */
    size_t (*size_of)(cl_mem memory);

    /* The application gets its first reference to an object, and lets go of its last. */
    void (*handed_out)(void *handle);
    void (*released)(void *handle);
    /* Only for an object that has a `story`. */
    void (*destroyed)(void *handle);
    /* The handle may still work, as long as the driver holds its object. */
    void (*use_after_release)(const void *handle, bool is_refused);

    /* Kernels may reach it through any pointer, from the one call to the other. */
    void (*listed)(cl_mem memory);
    void (*unlisted)(cl_mem memory);

    /* A command of the CPU is in its queue, and not yet submitted. If this gives it a `watch`, the next two follow. */
    void (*enqueued)(Command *command, cl_uint wait_count, const cl_event *waits, bool blocking);
    /* All that it waits for has ended. */
    void (*ready)(Command *command);
    /* Its own work has. */
    void (*ended)(Command *command);
    /* The application learns of the end of an event's command. */
    void (*awaited)(cl_event event);
    /* Before a user event ends. */
    void (*signalled)(cl_event event);

    /* For a launch that is ready: the flags for its code. It also sets the launch's `extents` and promises. */
    uint32_t (*plan_launch)(LaunchCommand *launch);
    /* Around a launch on the CPU. The first sets `launch.checker`; the second follows it even if it fails. */
    cl_int (*launch_start)(LaunchCommand *launch, KernelEntry *entry, void *arena);
    void (*launch_end)(LaunchCommand *launch);
    /* In place of a call of `entry`. */
    void (*run_groups)(KernelEntry *entry, const Launch *launch, void *arena, uint64_t first_group, uint64_t end_group);
    /* From a kernel. If the checker has stopped its launch, this returns from `run_groups`. */
    void (*pause)(void);
} Checker;

/* NULL until something is first checked. Hidden, it costs each call one load. */
extern const Checker *checker __attribute__((visibility("hidden")));

static inline bool is_checking(void) { return checker && checker->checks; }

/* Begins the session and opens the debugger that the environment names, at its first call. */
void checker_start(void);
/* Ends any session, and begins one with these checks unless they are 0. */
void checker_switch(uint32_t checks, const char *journal_folder);
