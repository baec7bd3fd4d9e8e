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
    /* Nanoseconds. */
    SPIN_TIME = 150000, /* before a thread sleeps */
    TINY_TIME = 5000,   /* less work than this is not worth another thread's while */
};

/* Work that divides into units, which may run in any order. */
typedef struct Job Job;
struct Job {
    const Command *command; /* NULL if no thread can wait for it */
    cl_device_id device;
    uint64_t units;
    uint64_t estimate; /* nanoseconds for one thread, or UINT64_MAX */
    void (*run)(Job *job, uint64_t first, uint64_t end);
    /* Optional. How long all threads took for how many units: for each stretch of a long job, and at last for all. */
    void (*report)(Job *job, uint64_t busy, uint64_t units, bool is_last);
};

/* In pool.c. */

/* Makes the pool usable in this process. */
bool pool_prepare(void);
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

/* In team.c. */

bool teams_prepare(unsigned workers);
/* Runs the job on the calling thread, with what help it deserves. */
void team_lead(Job *job);
/* These return whether there was a seat to take. The second is for a thread that waits for a command. */
bool team_help(unsigned worker);
bool team_help_towards(const Command *awaited);
/* For a waiting thread that goes to sleep: the seats that were kept for it go to the reserve. */
void teams_call_reserve(void);

/* In cpu.c. */

/* Runs the command, and then those that it sets free, as far as they lead to `awaited` (NULL for a worker). */
void cpu_run(Command *command, const Command *awaited);
/* Whether a thread that waits for the one may be kept busy with the other. */
bool cpu_leads_to(const Command *command, const Command *awaited);
