#pragma once

#include <pthread.h>

#include "core/callbacks.h"
#include "core/device.h"

struct _cl_context {
    Object object;
    const Backend *operations;
    cl_device_id *devices; /* held, and each there once */
    cl_uint device_count;
    cl_context_properties properties[5];
    size_t property_count;
    ContextNotice notice;
    void *notice_data;
    CallbackSeries callbacks; /* its notices, and the destructor callbacks that no call of the application's runs */
    void *addresses;          /* a tsearch tree of core/addresses.c */
    Command *pointer_user;    /* the newest in the list of core/pointer_users.c */
    cl_command_queue default_queues; /* the list of core/default_queues.c */
    bool is_open;
    void *backend;
};

/* Tells the application's callback, if there is one, of a command's failure. */
void context_post_notice(cl_context context, const char *message);

/* The device's place among the context's, or -1. */
static inline int context_device_index(cl_context context, cl_device_id device) {
    for (cl_uint index = 0; index < context->device_count; index++)
        if (context->devices[index] == device) return index;
    return -1;
}
