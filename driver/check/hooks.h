/* The members of the checker's table. core/checker.h says when each is called. */
#pragma once

#include "core/checker.h"
#include "core/launch.h"

/* host_place.c */
void checker_enter(void);
void checker_enter_from_kernel(const Command *command);
const char *host_place(void);

/* objects.c */
void checker_refusal(cl_int code, const char *reason);
void checker_handed_out(void *handle);
void checker_released(void *handle);
void checker_destroyed(void *handle);
void checker_use_after_release(const void *handle, bool is_refused);
void checker_listed(cl_mem memory);
void checker_unlisted(cl_mem memory);

/* transfers.c */
void checker_transfer(Command *command);

/* checked_launch.c */
cl_int checker_launch_start(LaunchCommand *launch, KernelEntry *entry, void *arena);
void checker_launch_end(LaunchCommand *launch);

/* worker.c */
void checker_run_groups(KernelEntry *entry, const Launch *launch, void *arena, uint64_t first_group,
                        uint64_t end_group);
void checker_pause(void);
