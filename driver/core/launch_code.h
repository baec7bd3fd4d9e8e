/* Finds a launch its code. The enqueueing call does not wait for a kernel's first code: the launch does, in its queue.
 */
#pragma once

#include "core/variants.h"

/* When a launch is enqueued. Its `code` may stay NULL. */
cl_int launch_find_code(LaunchCommand *launch);
/* A launch's `Command.prepare`. It takes the best code that there is by then. */
bool launch_prepare(Command *command);
/* Has the first code made ahead of a launch, where processors are idle. It never starts the compiler. */
void kernel_code_anticipate(KernelCode *kernel);
/* Readies a launch that is in no queue to run, perhaps once more, in the best code that there is. False if it has none.
 */
bool launch_refresh(LaunchCommand *launch);
