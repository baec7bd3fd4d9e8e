/* An event's status, and those who wait for it: threads and callbacks. */
#pragma once

#include "core/command.h"

void event_destroy(void *event);
/* NULL for want of memory. */
cl_event user_event_create(cl_context context);

/* Wakes sleepers and delivers callbacks. The caller holds the event. */
void event_set_status(cl_event event, cl_int status);
void event_await_end(cl_event event);
/* Also waits for its callbacks. Returns the final status. */
cl_int event_wait(cl_event event);
/* Tells the backend that something depends on the event's end, though no thread waits for it. */
void event_expect(cl_event event);
cl_int event_add_callback(cl_event event, cl_int status, EventCallback function, void *data);
