/* The CPU's threads: one worker for each compute unit, started when it is first needed.
 *
 * The thread that runs a command leads it, and others join it as a team. Worker 0 is the reserve: its seat in a team
 * is kept for the application's thread, which nearly always comes to wait, and would else be one thread too many.
 */
#pragma once

#include "core/command.h"

#define OWN_CACHE_LINE _Alignas(128)

enum {
    RESERVE = 0,
    NOT_A_WORKER = -1,
    SPIN_TIME = 150000, /* nanoseconds, before a thread sleeps */
};

/* What workers do. */
typedef struct {
    /* Once in each process, before it has a worker. False for want of memory. */
    bool (*prepare)(unsigned workers);
    /* For a command that was posted. */
    void (*run)(Command *command);
    /* For a worker that has no command. Returns whether it found anything to do. */
    bool (*help)(unsigned worker);
} Duties;

/* Makes the pool usable in this process. The duties are the same at every call. */
bool pool_prepare(const Duties *duties);
/* Hands a command to a worker. False if there is none, and none can start. */
bool pool_post(Command *command);
/* Takes back a posted command that the thread that waits for `awaited` should run. */
Command *pool_reclaim(const Command *awaited);
/* Tells spinning workers that a team has formed. */
void pool_announce(void);
/* Returns whether the worker was asleep, or is new. */
bool pool_wake(unsigned worker);
/* The calling thread's number, or NOT_A_WORKER. */
int pool_worker(void);
/* When the calling worker last had nothing to do. */
uint64_t pool_busy_since(void);
uint64_t pool_spin_time(void);
/* Whether no worker sleeps, the reserve apart. */
bool pool_is_awake(void);
/* Whether the reserve is at work, and with it every core. */
bool pool_is_full(void);
