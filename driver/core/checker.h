/* What the driver tells a checker, and asks of it. */
#pragma once

#include <stdbool.h>

#include "abi.h"
#include "opencl.h"

typedef struct Command Command;
typedef struct LaunchCommand LaunchCommand;

/* A kernel's code for the CPU. */
typedef void KernelEntry(const Launch *launch, void *arena, uint64_t first_group, uint64_t end_group);

typedef struct {
    const char *checks;          /* the value of CRULLER_CHECK when it started */
    cl_bitfield unsupported_svm; /* CL_DEVICE_SVM_ bits that a checked device must not offer */

    /* Notes where the application is, for all that this thread's call goes on to do. */
    void (*enter)(void);
    /* The same for a kernel's call: the application is where it enqueued the command. */
    void (*enter_from_kernel)(const Command *command);
    /* That place: "FILE:LINE", or "OBJECT+0xOFFSET" in native code, or "". */
    const char *(*place)(void);
    void (*refusal)(cl_int code, const char *reason);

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

    /* When all that the command waits for has ended. */
    void (*transfer)(Command *command);

    /* Around a launch on the CPU. The first sets `launch.checker`; the second follows it even if it fails. */
    cl_int (*launch_start)(LaunchCommand *launch, KernelEntry *entry, void *arena);
    void (*launch_end)(LaunchCommand *launch);
    /* In place of a call of `entry`. */
    void (*run_groups)(KernelEntry *entry, const Launch *launch, void *arena, uint64_t first_group, uint64_t end_group);
    /* From a kernel. If the checker has stopped its launch, this returns from `run_groups`. */
    void (*pause)(void);
} Checker;

/* NULL except under `cruller check`, from the listing of platforms on. Hidden, it costs each call one load. */
extern const Checker *checker __attribute__((visibility("hidden")));

/* Sets `checker`, at its first call. */
void checker_start(void);
/* A setting as the compiler must see it. CRULLER_CHECK keeps the value that it had at `checker_start`, since code must
 * be checked just if the driver expects it. */
const char *setting_for_compiler(const char *name);
