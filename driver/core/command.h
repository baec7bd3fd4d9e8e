/* Commands are plain data that a backend carries out. Each is one allocation, and is its own event.
 *
 * A backend's `submit` gets a command once all that it waits for has ended. It calls `command_start` (optional), does
 * the work, and calls `command_finish`. One that has streams calls `command_issued` as soon as the work is in the
 * stream: the next command of an in-order queue is then submitted early, and the backend keeps their order. So is a
 * command of any queue of the same device that is enqueued later, and waits for it: see `Command.ahead`.
 */
#pragma once

#include "core/callbacks.h"
#include "core/device.h"

typedef struct Dependency {
    struct Dependency *next;
    Command *command;
    bool shares_failure; /* it comes from a wait list, and not from the queue's order */
} Dependency;
typedef struct Callback Callback;

enum { TIME_QUEUED, TIME_SUBMITTED, TIME_STARTED, TIME_ENDED, TIME_COMPLETED, TIME_COUNT };

struct _cl_event {
    Object object;
    cl_context context;     /* held by a user event, and else by the queue */
    cl_command_queue queue; /* held; NULL for a user event */
    cl_uint type;           /* a CL_COMMAND_ value */
    atomic_int status;
    atomic_bool has_sleepers;
    _Atomic(Dependency *) dependents;
    _Atomic(Callback *) callbacks;
    CallbackSeries callback_series; /* a command's only counts them: they run in the queue's */
    bool timed;
    uint64_t times[TIME_COUNT]; /* if `timed`, by `now()`. A backend may set the start and the end. */
};

typedef enum {
    WORK_NONE,    /* a plain Command, which only orders others */
    WORK_COPY,    /* a CopyCommand */
    WORK_FILL,    /* a FillCommand */
    WORK_LAUNCH,  /* a LaunchCommand, of core/launch.h */
    WORK_HOST,    /* a Command whose `call` runs on the host, after all earlier work */
    WORK_MIGRATE, /* a MigrationCommand */
    WORK_BACKEND, /* the backend has made it */
} Work;

/* The allocations that a command may reach through pointers. See core/pointer_users.h. */
typedef struct {
    const cl_mem *named; /* NULL if there are none at all */
    size_t named_count;
    uint32_t kinds;   /* a bit for each AllocationKind of which it may reach any */
    const char *host; /* a copy's side that is no memory object, or NULL */
    bool (*steps_reach)(const Command *replay, cl_mem allocation); /* NULL for any other command */
    Command *older, *newer;
} PointerUse;

struct Command {
    struct _cl_event event;
    Work work;
    bool at_once;                     /* it is submitted by the call that enqueues it */
    bool blocking;                    /* and that call will wait for it, so `submit` may as well do the work */
    bool needs_deep_stack;            /* so no thread of the application may work on it */
    bool calls_application;           /* it is an ApplicationCommand, which no backend gets unless it is doomed */
    atomic_uint *busy;                /* its batch's count, if anything observes it */
    cl_int (*call)(Command *command); /* for WORK_HOST */
    /* Optional: runs before it is submitted. After false, somebody else must call `command_resume`. */
    bool (*prepare)(Command *command);
    void (*dispose)(Command *command); /* optional: runs once, before the event ends, or if enqueueing fails */
    cl_mem memory[2];                  /* held until then; a copy's destination and source */
    Command *next;                     /* for the lists of whoever has the command: the backend, once submitted */
    void *backend[2];
    Dependency *ahead;        /* held: issued commands of other queues, which must end before it starts */
    atomic_bool was_reported; /* the context's callback knows why it has failed */
    PointerUse pointers;
    struct Watch *watch;    /* the checker's, from its enqueueing to its end */
    const Mapping *mapping; /* while it is enqueued: the one that it begins or ends */

    /* A command is complete only once the children that it has enqueued are. See core/family.h. */
    Command *parent;
    _Atomic(cl_event) gate; /* NULL until it has a child: they all wait for this, which ends with its own work */
    atomic_uint children;   /* that are not complete, and 1 until its own work has ended */
    atomic_int failure;     /* the first among them all */
    _Atomic(uint64_t *) times_wanted; /* where a kernel wants its times */

    /* The queue's own. */
    atomic_uint unmet;
    atomic_bool doomed;
    bool in_order;
    bool after_all;
    _Atomic(Command *) successor;
    Dependency *dependencies;
    Command *older, *newer;
    uint64_t number; /* out of order: it ascends among the commands that have not ended */
};

/* One of WORK_HOST whose `call` may run the application's own code. See core/application_calls.h. */
typedef struct {
    Command command;
    Errand errand;
} ApplicationCommand;

/* One side of a copy. Host and device addresses are alike: CUDA tells them apart by their value. */
typedef struct {
    char *address;
    size_t row_pitch;
    size_t slice_pitch;
} Place;

typedef struct {
    Command command;
    Place destination;
    Place source;
    size_t size[3]; /* bytes, rows, slices */
} CopyCommand;

/* Only a hint: the memory is coherent wherever it lies, and may be gone by then. */
typedef struct {
    Command command;
    bool to_host;
    size_t count;
    Bytes ranges[];
} MigrationCommand;

enum { MAX_PATTERN_BYTES = 128 };

typedef struct {
    Command command;
    Place destination;
    size_t size[3];
    size_t pattern_size; /* a power of two that divides size[0] */
    char pattern[MAX_PATTERN_BYTES];
} FillCommand;

/* These return NULL for want of memory, which `enqueue` takes and reports. `type` is a CL_COMMAND_ value. */

/* A zeroed structure of `size` bytes that starts with a Command. */
void *command_create(cl_uint type, Work work, size_t size);
Command *empty_command(cl_uint type);
/* `written` and `read` are the objects that the places lie in, or NULL. */
Command *copy_command(cl_uint type, cl_mem written, Place destination, cl_mem read, Place source, const size_t size[3]);
Command *linear_copy_command(cl_uint type, cl_mem written, void *destination, cl_mem read, const void *source,
                             size_t size);
Command *fill_command(cl_uint type, cl_mem written, Place destination, const size_t size[3], const void *pattern,
                      size_t pattern_size);
/* Another like this copy or fill. */
Command *transfer_like(const Command *model);
/* Lets go of all that it holds. */
void command_dispose(Command *command);
/* For one that is never enqueued, or NULL. */
void command_discard(Command *command);

void command_resume(Command *command);
void command_start(Command *command);
void command_issued(Command *command);
/* Whether a stream has it, and it has not ended. One that no stream has taken may yet fail alone. */
bool is_issued(const Command *command);
/* Has its running times, without and with its children, written there before it is complete, or now if it is. */
void command_capture_times(Command *command, uint64_t times[2]);
/* `status` is CL_COMPLETE or an error. The command may be gone afterwards. */
void command_finish(Command *command, cl_int status);

static inline bool has_ended(const struct _cl_event *event) { return event->status <= CL_COMPLETE; }

static inline uint64_t completion_time(const struct _cl_event *event) {
    return event->times[TIME_COMPLETED] ?: event->times[TIME_ENDED];
}

/* Whether a thread that waits for the one may be kept busy with the other. */
static inline bool command_leads_to(const Command *command, const Command *awaited) {
    if (command->event.queue != awaited->event.queue || has_ended(&awaited->event) || command->needs_deep_stack)
        return false;
    return command == awaited || awaited->in_order || (awaited->after_all && command->number < awaited->number);
}
