#include "devices/cpu/crew.h"

#include <limits.h>
#include <stdlib.h>

#include "core/thread.h"
#include "devices/cpu/pool.h"

enum {
    POLLS_BEFORE_SLEEP = 2048,
    /* Nanoseconds. */
    SLEEP_TIME = 50000, /* at most: the end of any unit cuts it short */
    REPORT_TIME = 1000000,
};

typedef struct {
    Job *job;
    OWN_CACHE_LINE _Atomic uint64_t next_unit;
    atomic_uint sleepers;
    atomic_uint wakings;
    _Atomic uint64_t busy;
} Crew;

typedef enum { IDLE, CALLED, WORKING } State;

typedef struct Member Member;
struct Member {
    Member *next;
    Crew *crew; /* or NULL, for a member that is to run the command */
    void (*run)(Command *command);
    Command *command;
    _Atomic State state;
};

/* Guarded by `startup_lock`. */
static struct {
    unsigned generation;
    Member *first;
} spare;

static _Thread_local struct {
    Crew *crew;
    unsigned polls;
} unit;

void crew_pause(unsigned polls) {
    spin_pause();
    if ((unit.polls += polls) < POLLS_BEFORE_SLEEP) return;
    unit.polls = 0;
    Crew *crew = unit.crew;
    crew->sleepers++;
    futex_wait(&crew->wakings, crew->wakings, SLEEP_TIME);
    crew->sleepers--;
}

static void take_part(Crew *crew, unsigned reporting_for) {
    Job *job = crew->job;
    uint64_t start = now(), reported = start, done = 0;
    for (uint64_t number; (number = crew->next_unit++) < job->units;) {
        unit = (__typeof__(unit)){.crew = crew};
        job->run(job, number, number + 1);
        if (crew->sleepers) {
            crew->wakings++;
            futex_wake(&crew->wakings, INT_MAX);
        }
        uint64_t time = reporting_for && job->report ? now() : reported;
        done++;
        if (time - reported < REPORT_TIME) continue;
        job->report(job, (time - reported) * reporting_for, done * reporting_for, false);
        reported = time;
        done = 0;
    }
    crew->busy += now() - start;
}

static void dismiss(Member *members) {
    startup_lock();
    for (Member *member; (member = members); spare.first = member) {
        members = member->next;
        member->next = spare.first;
    }
    startup_unlock();
}

static void *serve(void *argument) {
    HIDE_FROM_SANITISER();
    for (Member *member = argument;;) {
        if (!atomic_compare_exchange_strong(&member->state, &(State){CALLED}, WORKING)) {
            futex_wait(&member->state, IDLE, 0);
            continue;
        }
        bool is_delegate = !member->crew;
        is_delegate ? member->run(member->command) : take_part(member->crew, 0);
        member->state = IDLE;
        is_delegate ? dismiss(member) : futex_wake(&member->state, INT_MAX);
    }
    return NULL;
}

static Member *hire(void) {
    Member *member = spare.first;
    if (member) spare.first = member->next;
    if (member || !(member = calloc(1, sizeof *member)) || thread_start("cruller-crew", serve, member)) return member;
    free(member);
    return NULL;
}

/* Returns whether it found them all. */
static bool hire_all(unsigned count, Member **members) {
    startup_lock();
    if (spare.generation != process_generation()) spare = (__typeof__(spare)){.generation = process_generation()};
    for (Member *member; count && (member = hire()); count--, *members = member) member->next = *members;
    startup_unlock();
    return !count;
}

static void call(Member *member) {
    member->state = CALLED;
    futex_wake(&member->state, INT_MAX);
}

bool crew_delegate(void (*run)(Command *command), Command *command) {
    Member *member = NULL;
    if (!hire_all(1, &member)) return false;
    member->crew = NULL;
    member->run = run;
    member->command = command;
    call(member);
    return true;
}

static void await_member(Member *member) {
    if (atomic_compare_exchange_strong(&member->state, &(State){CALLED}, IDLE)) return;
    for (uint64_t deadline = now() + pool_spin_time(); member->state == WORKING && now() < deadline;) spin_pause();
    while (member->state == WORKING) futex_wait(&member->state, WORKING, 0);
}

bool crew_lead(Job *job) {
    unsigned count = MIN(job->units, (uint64_t)job->device->compute_units);
    Member *members = NULL;
    bool is_whole = count == 1 || hire_all(count - 1, &members);
    if (is_whole) {
        Crew crew = {.job = job};
        for (Member *member = members; member; member = member->next) {
            member->crew = &crew;
            call(member);
        }
        take_part(&crew, count);
        for (Member *member = members; member; member = member->next) await_member(member);
        if (job->report) job->report(job, crew.busy, job->units, true);
    }
    if (members) dismiss(members);
    return is_whole;
}
