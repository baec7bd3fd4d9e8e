#include "devices/cpu/pool.h"

#include <stdlib.h>
#include <string.h>

#include "core/machine.h"
#include "core/thread.h"

enum {
    RESERVE_SPIN_TIME = 15000,
    MOST_SEARCHED = 64, /* commands, by a thread that waits: workers take none meanwhile */
};

/* Whoever makes a worker SUMMONED can count on its looking at the inbox and the teams. */
typedef enum { UNSTARTED, ASLEEP, SPINNING, SUMMONED, BUSY } State;

/* Nobody waits for a backlog that is IN_USE: its user summons a worker afterwards. */
typedef enum { EMPTY, FILLED, IN_USE } Backlog;

typedef struct {
    OWN_CACHE_LINE _Atomic State state;
} Worker;

static struct {
    atomic_uint generation;
    unsigned count;
    const Duties *duties;
    Worker *workers;
    OWN_CACHE_LINE atomic_uint awake; /* of the workers other than the reserve */
    OWN_CACHE_LINE atomic_uint announcements;
    OWN_CACHE_LINE _Atomic(Command *) inbox; /* the newest first */
    _Atomic Backlog backlog;                 /* guards these two: what was in the inbox, the oldest first */
    Command *oldest, **end;
} pool;

static _Thread_local int own_number = NOT_A_WORKER;
static _Thread_local uint64_t busy_since;

int pool_worker(void) { return own_number; }
uint64_t pool_busy_since(void) { return busy_since; }
uint64_t pool_spin_time(void) {
    /* A thread that spins where processors are short keeps another from its work. */
    unsigned processors = MIN(pool.count, machine()->processors);
    return processors > 1 && own_number < (int)processors ? SPIN_TIME : 0;
}
bool pool_is_full(void) { return pool.workers[RESERVE].state == BUSY; }
bool pool_is_awake(void) { return pool.awake == pool.count - 1; }
void pool_announce(void) { pool.announcements++; }

/* Apart, so that the test that every command makes needs no frame. */
__attribute__((noinline)) static bool set_up(const Duties *duties) {
    unsigned count = machine()->threads;
    startup_lock();
    if (!pool.workers) pool.workers = aligned_alloc(sizeof(Worker), count * sizeof(Worker));
    if (pool.generation != process_generation() && pool.workers && duties->prepare(count)) {
        memset(pool.workers, 0, count * sizeof(Worker));
        pool.duties = duties;
        pool.count = count;
        pool.awake = 0;
        pool.inbox = pool.oldest = NULL;
        pool.end = &pool.oldest;
        pool.backlog = EMPTY;
        pool.generation = process_generation();
    }
    startup_unlock();
    return pool.generation == process_generation();
}

bool pool_prepare(const Duties *duties) { return pool.generation == process_generation() || set_up(duties); }

static void *work(void *argument);

static bool start_worker(unsigned number) {
    Worker *worker = &pool.workers[number];
    startup_lock();
    if (worker->state == UNSTARTED && thread_start("cruller-worker", work, worker))
        atomic_compare_exchange_strong(&worker->state, &(State){UNSTARTED}, SUMMONED);
    startup_unlock();
    return worker->state != UNSTARTED;
}

bool pool_wake(unsigned number) {
    Worker *worker = &pool.workers[number];
    State state = worker->state;
    if (state == UNSTARTED) return start_worker(number);
    if (state != ASLEEP || !atomic_compare_exchange_strong(&worker->state, &state, SUMMONED)) return false;
    futex_wake(&worker->state, 1);
    return true;
}

/* Gets a worker to look at the inbox. Where all are busy, the first that is done will. */
static void summon(void) {
    for (unsigned turn = 1; turn <= pool.count; turn++) {
        unsigned number = turn % pool.count; /* the reserve comes last */
        _Atomic State *state = &pool.workers[number].state;
        if (*state == SPINNING && atomic_compare_exchange_strong(state, &(State){SPINNING}, SUMMONED)) return;
        if (pool_wake(number)) return;
        /* One that was summoned already passes on what it cannot take. */
        if (*state == SUMMONED) return;
    }
}

static bool has_commands(void) {
    Backlog backlog = pool.backlog;
    return backlog == FILLED || (backlog == EMPTY && pool.inbox);
}

static void empty_inbox(void) {
    Command *newest = pool.inbox ? atomic_exchange(&pool.inbox, NULL) : NULL;
    for (Command *next = newest, *command; (command = next); *pool.end = command) {
        next = command->next;
        command->next = *pool.end;
    }
    if (newest) pool.end = &newest->next;
}

/* The oldest command that suits. */
static Command *take(const Command *awaited) {
    if (!has_commands() || atomic_exchange(&pool.backlog, IN_USE) == IN_USE) return NULL;
    empty_inbox();
    Command **link = &pool.oldest, *command = NULL;
    for (unsigned seen = 0; *link && seen < MOST_SEARCHED; seen++, link = &(*link)->next) {
        if (awaited && !command_leads_to(*link, awaited)) continue;
        command = *link;
        if (!(*link = command->next)) pool.end = link;
        break;
    }
    pool.backlog = pool.oldest ? FILLED : EMPTY;
    if (has_commands()) summon();
    return command;
}

Command *pool_reclaim(const Command *awaited) { return take(awaited); }

bool pool_post(Command *command) {
    bool has_worker = false;
    for (unsigned turn = 1; !has_worker && turn <= pool.count; turn++)
        has_worker = pool.workers[turn % pool.count].state != UNSTARTED;
    if (!has_worker && !start_worker(1 % pool.count)) return false;
    command->next = pool.inbox;
    while (!atomic_compare_exchange_weak(&pool.inbox, &command->next, command)) {
    }
    summon();
    return true;
}

static void await_news(Worker *worker, unsigned announcements, uint64_t deadline) {
    worker->state = SPINNING;
    if (has_commands()) return;
    for (unsigned turn = 0; worker->state == SPINNING && pool.announcements == announcements; turn++) {
        spin_pause();
        if (turn % 16 || now() < deadline) continue;
        if (!atomic_compare_exchange_strong(&worker->state, &(State){SPINNING}, ASLEEP)) return;
        pool.awake -= own_number != RESERVE;
        /* A post or a team may have seen this worker awake just before. */
        while (worker->state == ASLEEP && pool.announcements == announcements && !has_commands())
            futex_wait(&worker->state, ASLEEP, 0);
        pool.awake += own_number != RESERVE;
    }
}

static void *work(void *argument) {
    HIDE_FROM_SANITISER();
    Worker *worker = argument;
    own_number = worker - pool.workers;
    pool.awake += own_number != RESERVE;
    uint64_t spin_time = own_number == RESERVE ? MIN(pool_spin_time(), (uint64_t)RESERVE_SPIN_TIME) : pool_spin_time();
    for (uint64_t deadline = 0;;) {
        /* Teams that have no seat for it must not keep it awake. */
        bool is_wanted = atomic_exchange(&worker->state, BUSY) == SUMMONED && own_number != RESERVE;
        unsigned announcements = pool.announcements;
        Command *command = take(NULL);
        if (command) {
            busy_since = now();
            pool.duties->run(command);
        }
        bool has_worked = command || pool.duties->help(own_number);
        if (has_worked || is_wanted) deadline = now() + spin_time;
        if (!has_worked) await_news(worker, announcements, deadline);
    }
    return NULL;
}
