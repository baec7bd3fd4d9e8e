/* The checker's hooks. Under CRULLER_CHECK the rest of the driver calls them; without it, none. */
#pragma once

#include "core/launch.h"

/* Reads the setting, and sets `is_checking`. */
void checker_start(void);
/* `value`, or for the checker's own setting what it was then: code must be checked just if the driver expects it. */
const char *checker_setting(const char *name, const char *value);

/* Notes where the application is, for all that this thread's call goes on to do. */
void checker_enter(void);
/* "FILE:LINE", or "OBJECT+0xOFFSET" in native code, or "". */
const char *host_place(void);
void checker_refusal(cl_int code, const char *reason);

/* The application gets its first reference to an object, and lets go of its last. */
void checker_handed_out(void *handle);
void checker_released(void *handle);
void checker_destroyed(void *handle);

void checker_svm_allocated(void *address, size_t size, cl_bitfield flags);
void checker_svm_freed(void *address);

/* When all that the command waits for has ended. */
void checker_transfer(Command *command);

typedef void KernelEntry(const Launch *launch, void *arena, uint64_t first_group, uint64_t end_group);

/* Around a launch on the CPU. The first sets `launch.checker`; the second follows it even if it fails. */
cl_int checker_launch_start(LaunchCommand *launch, KernelEntry *entry, void *arena);
void checker_launch_end(LaunchCommand *launch);
/* In place of a call of `entry`. */
void checker_run_groups(KernelEntry *entry, const Launch *launch, void *arena, uint64_t first_group,
                        uint64_t end_group);
/* From a kernel. If the checker has stopped its launch, this returns from `checker_run_groups`. */
void checker_pause(void);
