/* Command buffers, and the launches in them that can be changed. */
#pragma once

#include "api/entry.h"
#include "core/replay.h"

enum {
    MUTABLE_FIELDS = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR |
        CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR,
};

struct _cl_command_buffer_khr {
    Object object;
    cl_command_queue queue;     /* held */
    cl_command_queue own_queue; /* that of its plans */
    cl_properties properties[5];
    size_t property_count;
    cl_bitfield flags, asserts;

    pthread_mutex_t lock;      /* guards the rest */
    cl_command_queue recorder; /* the clEnqueue functions leave their commands with it */
    Step **steps;              /* until it is finalized */
    size_t step_count, step_room;
    cl_uint sync_points;
    Plan *plan;                     /* from then on */
    cl_mutable_command_khr handles; /* a list */
};

/* A launch's sizes as the application gave them. */
typedef struct {
    cl_uint dimensions;
    size_t offset[3], global_size[3], local_size[3];
    bool has_local_size;
} Sizes;

struct _cl_mutable_command_khr {
    Object object;
    cl_command_buffer_khr buffer; /* which owns it */
    cl_mutable_command_khr next;
    size_t step;      /* its index */
    cl_kernel kernel; /* held: the application's */
    cl_properties properties[5];
    size_t property_count;
    cl_bitfield fields; /* that can be changed */
    Sizes sizes;        /* under the buffer's lock */
};

/* Replaces those that are given. */
void change_sizes(Sizes *sizes, const size_t *offset, const size_t *global_size, const size_t *local_size);
/* Checks the sizes, and owns the clone in every case. */
cl_int make_launch_step(cl_command_buffer_khr buffer, cl_kernel clone, const Sizes *sizes, Step **step);
