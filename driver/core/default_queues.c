#include "core/default_queues.h"

#include "core/queue.h"
#include "core/thread.h"

cl_command_queue hold_default_queue(cl_context context, cl_device_id device) {
    startup_lock();
    cl_command_queue queue = context->default_queues;
    while (queue && queue->device != device) queue = queue->next_default;
    if (queue && !object_try_hold(queue)) queue = NULL;
    startup_unlock();
    return queue;
}

/* With `startup_lock`, which guards the list. */
static void remove_default(cl_command_queue queue, bool any_of_its_device) {
    cl_command_queue *link = &queue->context->default_queues;
    while (*link && *link != queue && !(any_of_its_device && (*link)->device == queue->device))
        link = &(*link)->next_default;
    if (*link) *link = (*link)->next_default;
}

void set_default_queue(cl_command_queue queue) {
    startup_lock();
    remove_default(queue, true);
    queue->next_default = queue->context->default_queues;
    queue->context->default_queues = queue;
    startup_unlock();
}

void forget_default_queue(cl_command_queue queue) {
    startup_lock();
    remove_default(queue, false);
    startup_unlock();
}
