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
    uint64_t number : 45;  /* from 1, in the order of submission */
    uint64_t failure : 10; /* the CUresult of issuing it */
    uint64_t deferred : 1;
    bool expected;
    Marker *marker;
} Ticket;
_Static_assert(sizeof(Ticket) <= sizeof((Command *)0)->backend, "a ticket must fit in its command");

typedef struct {
    cl_command_queue queue;
    Gpu *gpu;
    CUstream handle;

    pthread_mutex_t lock; /* guards the rest, and keeps the list in the stream's order */
    Command *oldest, *newest;
    uint64_t submitted, passed, urgent; /* numbers: the last given out, the last that the GPU has done, or is awaited */
    CUresult fault;                     /* it stays, as CUDA's own does */
    Signal *signal;                     /* or NULL */
    uint64_t signalled;                 /* the last command that has ended once the signal has its goal */
    Marker *spare, *spare_timed;
    bool follows_kernel, retiring, sleeping, closed;
    unsigned waiters;
    uint32_t alarm;
    uint64_t busy_since;

    /* These belong to the thread that is retiring. */
    Marker *clock; /* of the last timed command, which ended at `clock_time` */
    uint64_t clock_time;
    void *print_buffer;
} Stream;

static inline Ticket *ticket(Command *command) { return (Ticket *)command->backend; }

bool needs_host(Command *command);
void free_markers(Marker *list);

/* With the stream's lock. `issue` takes the command that is about to become the newest. */
CUresult issue(Stream *stream, Command *command);
CUresult mark_newest(Stream *stream);
void put_marker(Stream *stream, Marker *marker);

/* For the thread that is retiring. `read_times` swaps the marker for one that is no longer needed, or NULL. */
CUresult run_deferred(Stream *stream, Command *command);
void read_times(Stream *stream, Command *command, Marker **marker);
