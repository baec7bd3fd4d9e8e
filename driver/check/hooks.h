/* The members of the checker's table. core/checker.h says when each is called. */
#pragma once

#include "core/checker.h"
#include "core/launch.h"

/* host_place.c */
typedef enum { CALLER_USER, CALLER_BINDING, CALLER_LIBRARY } Caller;
/* Who made this thread's latest call: the user's code, through PyOpenCL or not, or one of PyOpenCL's algorithms. */
Caller host_caller(void);
void checker_enter(void);
/* "FILE:LINE", or "OBJECT+0xOFFSET" in native code, or "". */
const char *host_place(void);
void host_place_set(const char *place);

/* objects.c */
void checker_refusal(cl_int code, const char *reason);
void checker_handed_out(void *handle);
void checker_released(void *handle);
void checker_destroyed(void *handle);
void checker_use_after_release(const void *handle, bool is_refused);
void checker_listed(cl_mem memory);
void checker_unlisted(cl_mem memory);

/* commands.c */
void checker_enter_from_kernel(const Command *command);
void checker_enqueued(Command *command, cl_uint wait_count, const cl_event *waits, bool blocking);
void checker_ready(Command *command);
void checker_ended(Command *command);
void checker_awaited(cl_event event);
void checker_signalled(cl_event event);

/* arguments.c */
void checker_resume(void);
void checker_asked(cl_uint name);
size_t checker_size_of(cl_mem memory);

/* plan.c */
uint32_t checker_plan_launch(LaunchCommand *launch);

/* launches.c */
cl_int checker_launch_start(LaunchCommand *launch, KernelEntry *entry, void *arena);
void checker_launch_end(LaunchCommand *launch);

/* worker.c */
void checker_run_groups(KernelEntry *entry, const Launch *launch, void *arena, uint64_t first_group,
                        uint64_t end_group);
void checker_pause(void);
