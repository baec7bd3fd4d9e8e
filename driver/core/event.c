#include "core/event.h"

#include <limits.h>
#include <stdlib.h>

#include "core/errands.h"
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

/* Commands end on any thread, the application's too, which may hold a lock that a callback takes. The same goes for
 * the thread that sets a callback on a command that has ended, and which may be in a callback itself. */
static Errands callback_thread = {.name = "cruller-events"};
static _Thread_local bool in_callback;

enum { CALLBACK_GRACE = 5000000 }; /* nanoseconds */

void event_destroy(void *handle) {
    cl_event event = handle;
    object_drop(event->queue ? (void *)event->queue : event->context);
}

static void count_down(atomic_uint *unfinished) {
    if (atomic_fetch_sub(unfinished, 1) == 1) futex_wake(unfinished, INT_MAX);
}

void await_callbacks(atomic_uint *unfinished) {
    if (!*unfinished || in_callback) return;
    uint64_t time = now(), end = time + CALLBACK_GRACE;
    for (unsigned count; (count = *unfinished) && time < end; time = now()) futex_wait(unfinished, count, end - time);
}

static void run_callback(Errand *errand) {
    Callback *callback = (Callback *)errand;
    cl_int status = callback->event->status;
    bool nested = in_callback;
    in_callback = true;
    callback->function(callback->event, status < 0 ? status : callback->status, callback->data);
    in_callback = nested;
    count_down(&callback->event->unfinished_callbacks);
    if (callback->event->queue) count_down(&callback->event->queue->unfinished_callbacks);
    object_drop(callback->event);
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
            else if (!event->queue || !errands_add(&callback_thread, &callback->errand))
                run_callback(&callback->errand);
        }
    }
}

cl_int event_add_callback(cl_event event, cl_int status, EventCallback function, void *data) {
    Callback *callback = malloc(sizeof *callback);
    REQUIRE_ALLOCATED(callback);
    *callback = (Callback){{.run = run_callback}, NULL, object_hold(event), status, function, data};
    event->unfinished_callbacks++;
    if (event->queue) event->queue->unfinished_callbacks++;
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

cl_int event_wait(cl_event event) {
    const Backend *backend = event->context->operations;
    if (!has_ended(event) && event->queue && backend->assist) backend->assist((Command *)event);
    while (!has_ended(event)) {
        event->has_sleepers = true;
        cl_int status = event->status;
        if (status > CL_COMPLETE) futex_wait(&event->status, status, 0);
    }
    await_callbacks(&event->unfinished_callbacks);
    return event->status;
}
