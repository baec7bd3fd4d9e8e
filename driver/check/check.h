/* The checker's hooks. Under CRULLER_CHECK the rest of the driver calls them; without it, none. */
#pragma once

#include "core/launch.h"

/* Reads the setting. `is_checking` is valid from the first call of any entry point on. */
void check_start(void);

/* Notes where the application is, for all that this thread's call goes on to do. */
void check_enter(void);
void check_refusal(cl_int code, const char *reason);

/* The application gets its first reference to an object, lets go of its last, or uses one that it has let go of. */
void check_handed_out(void *handle);
void check_released(void *handle);
void check_destroyed(void *handle, Tag tag);

void check_svm_allocated(void *address, size_t size, cl_bitfield flags);
void check_svm_freed(void *address);

/* When all that the command waits for has ended. */
void check_transfer(Command *command);

typedef void KernelEntry(const Launch *launch, void *arena, uint64_t first_group, uint64_t end_group);

/* Sets `launch.checker` of a complete launch on the CPU. `entry` is that of its general code. */
cl_int check_launch_create(LaunchCommand *launch, KernelEntry *entry, const CodeInfo *info, const size_t *local_sizes);
/* In place of a call of `entry`. */
void check_run_groups(KernelEntry *entry, const Launch *launch, void *arena, uint64_t first_group, uint64_t end_group);
void check_launch_dispose(LaunchCommand *launch);
