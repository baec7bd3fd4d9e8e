#include "core/event.h"

#include "api/entry.h"

DEFINE_RETAIN_AND_RELEASE(Event, cl_event, CL_INVALID_EVENT)

static cl_int create_user_event(cl_context context, cl_event *created) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    cl_event event = *created = user_event_create(context);
    REQUIRE_ALLOCATED(event);
    return CL_SUCCESS;
}

cl_event clCreateUserEvent(cl_context context, cl_int *error) {
    RETURN_CREATED(cl_event, error, create_user_event, context);
}

cl_int clSetUserEventStatus(cl_event event, cl_int status) {
    REQUIRE_HANDLE(event, CL_INVALID_EVENT);
    REQUIRE(!event->queue, CL_INVALID_EVENT, "the event is a command's");
    REQUIRE(status <= CL_COMPLETE, CL_INVALID_VALUE, "%d is neither CL_COMPLETE nor negative", status);
    if (is_checking() && !has_ended(event)) checker->signalled(event);
    REQUIRE(user_event_end(event, status), CL_INVALID_OPERATION, "the status was set before");
    return CL_SUCCESS;
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events) {
    REQUIRE(count && events, CL_INVALID_VALUE, "the list is empty");
    for (cl_uint index = 0; index < count; index++) {
        REQUIRE_HANDLE(events[index], CL_INVALID_EVENT);
        REQUIRE(events[index]->context == events[0]->context, CL_INVALID_CONTEXT, "the events' contexts differ");
    }
    bool failed = false;
    for (cl_uint index = 0; index < count; index++) failed |= event_wait(events[index]) < 0;
    REQUIRE(!failed, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event ended in an error");
    return CL_SUCCESS;
}

cl_int clSetEventCallback(cl_event event, cl_int status, EventCallback callback, void *data) {
    REQUIRE_HANDLE(event, CL_INVALID_EVENT);
    REQUIRE(callback, CL_INVALID_VALUE, "the callback is null");
    REQUIRE(status >= CL_COMPLETE && status <= CL_SUBMITTED, CL_INVALID_VALUE, "status %d has no callbacks", status);
    return event_add_callback(event, status, callback, data);
}

static cl_int observe(cl_event event) {
    event_expect(event);
    cl_int status = event->status;
    if (is_checking() && status <= CL_COMPLETE) checker->awaited(event);
    return status;
}

cl_int clGetEventInfo(cl_event event, cl_uint name, size_t capacity, void *value, size_t *size) {
    REQUIRE_HANDLE(event, CL_INVALID_EVENT);
    Answer answer = {capacity, value, size};
    switch (name) {
    case CL_EVENT_COMMAND_QUEUE: return ANSWER(cl_command_queue, event->queue);
    case CL_EVENT_CONTEXT: return ANSWER(cl_context, event->context);
    case CL_EVENT_COMMAND_TYPE: return ANSWER(cl_uint, event->type);
    case CL_EVENT_REFERENCE_COUNT: return ANSWER(cl_uint, object_references(event));
    case CL_EVENT_COMMAND_EXECUTION_STATUS: return answer_bytes(answer, &(cl_int){observe(event)}, sizeof(cl_int));
    default: return UNKNOWN_QUERY(name);
    }
}

cl_int clGetEventProfilingInfo(cl_event event, cl_uint name, size_t capacity, void *value, size_t *size) {
    REQUIRE_HANDLE(event, CL_INVALID_EVENT);
    REQUIRE(event->timed && event->queue->flags & CL_QUEUE_PROFILING_ENABLE, CL_PROFILING_INFO_NOT_AVAILABLE,
            "the event is not from a queue with CL_QUEUE_PROFILING_ENABLE");
    REQUIRE(observe(event) == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE, "the command is not complete");
    Answer answer = {capacity, value, size};
    switch (name) {
    case CL_PROFILING_COMMAND_QUEUED: return ANSWER(cl_ulong, event->times[TIME_QUEUED]);
    case CL_PROFILING_COMMAND_SUBMIT: return ANSWER(cl_ulong, event->times[TIME_SUBMITTED]);
    case CL_PROFILING_COMMAND_START: return ANSWER(cl_ulong, event->times[TIME_STARTED]);
    case CL_PROFILING_COMMAND_END:
        if (event->type != CL_COMMAND_COMMAND_BUFFER_KHR) return ANSWER(cl_ulong, event->times[TIME_ENDED]);
        __attribute__((fallthrough)); /* its children are its own work */
    case CL_PROFILING_COMMAND_COMPLETE: return ANSWER(cl_ulong, completion_time(event));
    default: return UNKNOWN_QUERY(name);
    }
}
