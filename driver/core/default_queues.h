/* Each device's default among a context's queues on the device. The context does not keep it alive. */
#pragma once

#include "core/context.h"

/* With a hold, or NULL. */
cl_command_queue hold_default_queue(cl_context context, cl_device_id device);
void set_default_queue(cl_command_queue queue);
/* Before any queue on the device is destroyed. */
void forget_default_queue(cl_command_queue queue);
