/* What stream.c, which ends a queue's commands, shares with issue.c, which starts them. */
#pragma once

#include "devices/cuda/gpu.h"

/* `end` is recorded after a command; `start` before it, if it is timed. */
typedef struct Marker {
    struct Marker *next;
    CUevent start, end;
    uint64_t issued;
} Marker;

/* Lies in a command's `backend`. */
typedef struct __attribute__((may_alias)) {
    uint64_t number : 44;  /* from 1, in the order of submission */
    uint64_t failure : 10; /* the CUresult of issuing it */
    uint64_t deferred : 1;
    uint64_t is_sample : 1; /* of its kernel's trials */
    bool expected;
    Marker *marker;
} Ticket;
_Static_assert(sizeof(Ticket) <= sizeof((Command *)0)->backend, "a ticket must fit in its command");

typedef struct {
    cl_command_queue queue;

    pthread_mutex_t lock; /* guards the rest, and keeps the list in the stream's order */
    Channel channel;
    Command *oldest, *newest;
    uint64_t submitted, passed, urgent; /* numbers: the last given out, the last that the GPU has done, or is awaited */
    CUresult fault;                     /* a sticky one */
    unsigned failed_looks;              /* in a row, with other errors */
    Signal signal;
    bool has_signal;
    uint64_t signalled; /* the last command that has ended once the signal has its goal */
    Marker *spare, *spare_timed;
    bool retiring, sleeping, closed;
    unsigned waiters;
    uint32_t alarm;
    uint64_t busy_since;

    /* These belong to the thread that is retiring. */
    Marker *clock; /* of the last timed command, which ended at `clock_time` */
    uint64_t clock_time;
    void *print_buffer;
} Stream;

static inline Ticket *ticket(Command *command) { return (Ticket *)command->backend; }

/* Whether it ends with the command before it. */
static inline bool only_keeps_order(const Command *command) { return command->work == WORK_NONE && !command->ahead; }

void free_markers(Marker *list);

/* With the stream's lock. `issue` takes the command that is about to become the newest, and a replay's steps. */
CUresult issue(Stream *stream, Command *command, Command **steps);
CUresult mark_newest(Stream *stream);
void put_marker(Stream *stream, Marker *marker);
/* Has another stream wait for a command of this one. */
CUresult hold_back(CUstream other, Stream *stream, Command *command);

uint64_t time_taken(const Marker *marker);
/* For the thread that is retiring. `read_times` swaps the marker for one that is no longer needed, or NULL. */
CUresult run_deferred(Stream *stream, Command *command);
void read_times(Stream *stream, Command *command, Marker **marker);
