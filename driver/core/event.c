#include "core/event.h"

#include <limits.h>
#include <stdlib.h>

#include "core/queue.h"
#include "core/thread.h"

struct Callback {
    Errand errand;
    Callback *next;
    cl_event event; /* held */
    cl_int status;
    EventCallback function;
    void *data;
};

void event_destroy(void *handle) {
    cl_event event = handle;
    object_drop(event->queue ? (void *)event->queue : event->context);
}

cl_event user_event_create(cl_context context) {
    cl_event event = object_create(TAG_EVENT, sizeof *event, event_destroy);
    if (!event) return NULL;
    event->context = object_hold(context);
    event->type = CL_COMMAND_USER;
    event->status = CL_SUBMITTED;
    return event;
}

static void run_callback(Errand *errand) {
    Callback *callback = (Callback *)errand;
    cl_event event = callback->event;
    cl_int status = event->status;
    if (is_checking() && callback->status == CL_COMPLETE) checker->awaited(event);
    callback->function(event, status < 0 ? status : callback->status, callback->data);
    callback_returned(&event->callback_series);
    if (event->queue) callback_returned(&event->queue->event_callbacks);
    object_drop(event);
    free(callback);
}

static void push_callback(cl_event event, Callback *callback) {
    callback->next = event->callbacks;
    while (!atomic_compare_exchange_weak(&event->callbacks, &callback->next, callback)) {
    }
}

static void deliver_callbacks(cl_event event) {
    /* A status that is set while this thread has the list finds no callbacks, so look again. */
    for (cl_int status = INT_MAX; event->callbacks && status != event->status;) {
        status = event->status;
        for (Callback *next = atomic_exchange(&event->callbacks, NULL), *callback; (callback = next);) {
            next = callback->next;
            if (status > callback->status)
                push_callback(event, callback);
            else if (event->queue)
                callback_post(&event->queue->event_callbacks, &callback->errand);
            else
                callback_run_here(&callback->errand);
        }
    }
}

cl_int event_add_callback(cl_event event, cl_int status, EventCallback function, void *data) {
    Callback *callback = malloc(sizeof *callback);
    REQUIRE_ALLOCATED(callback);
    *callback = (Callback){{.run = run_callback}, NULL, object_hold(event), status, function, data};
    callback_expected(&event->callback_series);
    if (event->queue) callback_expected(&event->queue->event_callbacks);
    object_hold(event); /* the callback may release it at once */
    push_callback(event, callback);
    deliver_callbacks(event);
    event_expect(event);
    object_drop(event);
    return CL_SUCCESS;
}

void event_set_status(cl_event event, cl_int status) {
    event->status = status;
    if (status <= CL_COMPLETE && event->has_sleepers) futex_wake(&event->status, INT_MAX);
    deliver_callbacks(event);
}

void event_expect(cl_event event) {
    const Backend *backend = event->context->operations;
    if (event->queue && backend->expect && !has_ended(event)) backend->expect((Command *)event);
}

void event_await_end(cl_event event) {
    const Backend *backend = event->context->operations;
    if (!has_ended(event) && event->queue && backend->assist) backend->assist((Command *)event);
    while (!has_ended(event)) {
        event->has_sleepers = true;
        cl_int status = event->status;
        if (status > CL_COMPLETE) futex_wait(&event->status, status, 0);
    }
}

cl_int event_wait(cl_event event) {
    event_await_end(event);
    if (is_checking()) checker->awaited(event);
    callbacks_await(&event->callback_series, event->queue ? &event->queue->event_callbacks : &event->callback_series);
    callbacks_await(&event->context->callbacks, &event->context->callbacks);
    return event->status;
}
