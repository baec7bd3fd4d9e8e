/* Commands that enqueue others while they run. */
#pragma once

#include "core/queue.h"

/* Like `enqueue`, for a child of a command whose own work has not ended. The child starts after that. */
cl_int enqueue_child(Command *parent, cl_command_queue queue, Command *child, Waits waits);
