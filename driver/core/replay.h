/* Recorded commands, and the command that runs them again. They run in the order of their recording, which keeps every
 * order that the application can have asked for. */
#pragma once

#include "core/kernel.h"
#include "core/queue.h"

/* One recorded command. It never changes: an update makes another. */
typedef struct {
    Object object;
    Command *transfer;       /* a copy or a fill that is never run; or NULL for a launch */
    cl_kernel kernel;        /* held: a clone that only steps know */
    Launch range;            /* valid, and as `launch_create` takes it */
    bool is_complete;        /* all of its arguments are set */
    PointerUse pointers;     /* that of `idle` */
    _Atomic(Command *) idle; /* ready to be run, unless a replay has it */
} Step;

/* Steps, each held. A plan that has been enqueued never changes either. */
struct Plan {
    Object object;
    cl_command_queue queue; /* held: an in-order queue of its own, for steps that cannot be run at once */
    size_t count;
    size_t incomplete; /* of them */
    bool uses_pointers;
    void *backend; /* for whoever has borrowed its commands */
    Step *steps[];
};

/* These own their first argument in every case. */
cl_int step_of_transfer(Command *transfer, Step **step);
cl_int step_of_launch(cl_kernel clone, cl_device_id device, const Launch *range, Step **step);

/* NULL for want of memory. */
Plan *plan_create(cl_command_queue queue, Step *const *steps, size_t count);
Command *replay_command(Plan *plan);
/* For a plan that has not been enqueued. */
void plan_replace(Plan *plan, size_t index, Step *step);

/* For a backend that runs a replay without its `call`. NULL for any other command. */
Plan *plan_of(const Command *command);
/* Takes each step's command, with the best code that there is. False if one lacks code, or somebody else has it. */
bool plan_borrow(Plan *plan, Command **commands);
void plan_give_back(Plan *plan, Command **commands);
