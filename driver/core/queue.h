/* Queues decide when a command may run. In-order queues take no lock. */
#pragma once

#include "core/command.h"
#include "core/context.h"

struct _cl_command_queue {
    Object object;
    cl_context context;  /* held */
    cl_device_id device; /* held */
    _Atomic cl_bitfield flags;
    cl_properties properties[5];
    size_t property_count;
    cl_uint size;                  /* of one on the device, as the application gave it */
    cl_command_queue next_default; /* see core/default_queues.h */
    Command **recorded;            /* if not NULL, `enqueue` only leaves its command there */
    atomic_uint generation;        /* of the process that last enqueued */
    bool is_open;
    void *backend;

    _Atomic(Command *) last; /* in order: the newest command, held, until it has ended */
    atomic_int failure;      /* a backend's error that no blocking call has reported yet */
    CallbackSeries event_callbacks;
    pthread_mutex_t checked_order; /* so that a checker hears of commands in the order in which they join */

    pthread_mutex_t lock; /* out of order: guards the rest */
    Command *newest;      /* the list of commands that have not ended */
    Command *barrier;
};

static inline bool is_on_device(cl_command_queue queue) { return queue->flags & CL_QUEUE_ON_DEVICE; }

typedef struct {
    cl_uint count;
    const cl_event *list;
    cl_event *event; /* where the caller wants the command's event, or NULL */
} Waits;

/* The device is the context's, and the flags are checked already. */
cl_int queue_create(cl_context context, cl_device_id device, cl_bitfield flags, cl_command_queue *queue);

/* The one way into a valid queue. It checks the wait list, and owns the command (which may be NULL) in every case. */
cl_int enqueue(cl_command_queue queue, Command *command, Waits waits, bool blocking);
cl_int queue_finish(cl_command_queue queue);
/* Completes or fails a user event, and with that starts or fails what waits for it. False if it had ended. */
bool user_event_end(cl_event event, cl_int status);
