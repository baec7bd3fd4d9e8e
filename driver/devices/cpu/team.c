/* Each thread of a team has a seat with its own run of units, the same from launch to launch so that its cache
 * stays useful. One that runs out takes the far half of another's. No line is shared while all have work. */
#include "devices/cpu/team.h"

#include <stdlib.h>
#include <string.h>

#include "core/machine.h"
#include "core/queue.h"
#include "core/thread.h"
#include "devices/cpu/pool.h"

enum {
    TEAM_COUNT = 8, /* further jobs at one time run on their leaders alone */
    NEAR_SEATS = 8,
    LEAST_CHUNKS = 64, /* of a seat's run, unless the estimate says that they would be too short */
    WAKES_EACH = 2,
    /* Nanoseconds. */
    SEAT_TIME = 100, /* what joining and leaving cost, one thread after another */
    CHUNK_TIME = 25000,
    CALLER_DELAY = 3000, /* from its enqueueing to its waiting */
    RESERVE_DELAY = 60000,
    REPORT_TIME = 1000000,
};

/* A team's state: these flags, and below them the number of helpers inside. */
enum { IS_OPEN = 1 << 30, LEADER_SLEEPS = 1 << 29, HELPERS = LEADER_SLEEPS - 1 };

/* In slices, of which there are few enough for a span to be one atomic word. */
typedef struct {
    _Alignas(8) uint32_t first;
    uint32_t end;
} Span;

typedef struct {
    OWN_CACHE_LINE _Atomic Span span;
    atomic_bool is_taken;
} Seat;

typedef struct {
    OWN_CACHE_LINE atomic_bool is_led;
    /* Outsiders read these three as hints. */
    atomic_uint first_worker;
    atomic_uint seat_count;
    _Atomic(cl_command_queue) queue;
    Seat *seats;
    Job *job;
    uint64_t first_unit;
    uint64_t slice_units;
    uint64_t first_chunk;
    uint64_t largest_chunk; /* a run of cheap units says nothing of the next, and a chunk cannot be stolen from */
    OWN_CACHE_LINE atomic_uint state;
    atomic_uint next_to_wake;
    _Atomic uint64_t busy;
} Team;

static Team teams[TEAM_COUNT];

/* What only a leader keeps. */
typedef struct {
    uint64_t reserve_time; /* when to give up on the application's thread */
    uint64_t report_time;
    uint64_t own_busy, own_units; /* since the last report */
} Lead;

bool teams_prepare(unsigned workers) {
    Seat *seats = teams[0].seats ?: aligned_alloc(sizeof(Seat), TEAM_COUNT * workers * sizeof(Seat));
    if (!seats) return false;
    memset(teams, 0, sizeof teams);
    memset(seats, 0, TEAM_COUNT * workers * sizeof(Seat));
    for (unsigned index = 0; index < TEAM_COUNT; index++) teams[index].seats = seats + index * workers;
    return true;
}

/* Near the end it takes less than a chunk, and so leaves something to steal. */
static bool take_chunk(Seat *seat, uint64_t chunk, Span *taken) {
    for (Span span = seat->span; span.first < span.end;) {
        uint64_t left = span.end - span.first, size = MIN(MIN(left, chunk), MAX(left / 2, chunk / 8 + 1));
        *taken = (Span){span.first, span.first + size};
        if (atomic_compare_exchange_weak(&seat->span, &span, ((Span){taken->end, span.end}))) return true;
    }
    return false;
}

static bool steal(Team *team, unsigned thief, unsigned reach) {
    unsigned count = team->seat_count;
    for (unsigned distance = 1; distance < MIN(count, reach); distance++) {
        Seat *victim = &team->seats[(thief + distance) % count];
        for (Span span = victim->span; span.first < span.end;) {
            uint32_t middle = span.first + (span.end - span.first) / 2;
            if (!atomic_compare_exchange_weak(&victim->span, &span, ((Span){span.first, middle}))) continue;
            team->seats[thief].span = (Span){middle, span.end};
            return true;
        }
    }
    return false;
}

/* Each member wakes a few more, so that a large team is up in logarithmic time. */
static void wake_others(Team *team) {
    if (pool_is_awake()) return;
    for (unsigned woken = 0, count = team->seat_count; woken < WAKES_EACH && team->next_to_wake < count;) {
        unsigned seat = team->next_to_wake++, worker = team->first_worker + seat;
        if (seat < count && worker != RESERVE && !team->seats[seat].is_taken) woken += pool_wake(worker);
    }
}

static void offer_kept_seat(Team *team) {
    if (team->seat_count && team->first_worker == RESERVE && !team->seats[0].is_taken) pool_wake(RESERVE);
}

void teams_call_reserve(void) {
    for (Team *team = teams; team < teams + TEAM_COUNT; team++) offer_kept_seat(team);
}

static void call_reserve(Team *team, Lead *lead, uint64_t time) {
    if (time < lead->reserve_time) return;
    lead->reserve_time = UINT64_MAX;
    offer_kept_seat(team);
}

static void supervise(Team *team, Lead *lead, uint64_t time, uint64_t busy, uint64_t units) {
    call_reserve(team, lead, time);
    lead->own_busy += busy;
    lead->own_units += units;
    if (time < lead->report_time || !team->job->report) return;
    uint64_t members = 1 + (team->state & HELPERS);
    team->job->report(team->job, lead->own_busy * members, lead->own_units * members, false);
    lead->own_busy = lead->own_units = 0;
    lead->report_time = time + REPORT_TIME;
}

static void take_part(Team *team, unsigned seat, Lead *lead) {
    Job *job = team->job;
    uint64_t start = now(), time = start, chunk = team->first_chunk;
    for (;;) {
        Span span;
        if (!take_chunk(&team->seats[seat], chunk, &span)) {
            /* In a short job, looking at every seat would cost more than it could win. */
            if (steal(team, seat, lead || time - start > 4 * CHUNK_TIME ? UINT32_MAX : NEAR_SEATS)) continue;
            break;
        }
        uint64_t first = team->first_unit + span.first * team->slice_units;
        uint64_t end = MIN(team->first_unit + span.end * team->slice_units, job->units), before = time;
        job->run(job, first, end);
        time = now();
        uint64_t size = span.end - span.first;
        chunk = MIN(size * CHUNK_TIME / (time - before + 1) + 1, MIN(4 * MAX(size, chunk / 4), team->largest_chunk));
        if (lead) supervise(team, lead, time, time - before, end - first);
    }
    atomic_fetch_add_explicit(&team->busy, time - start, memory_order_relaxed);
}

static bool try_to_help(Team *team, unsigned worker, const Command *awaited) {
    unsigned seat = worker - team->first_worker;
    if (seat >= team->seat_count || team->seats[seat].is_taken) return false;
    bool seated = atomic_fetch_add(&team->state, 1) & IS_OPEN;
    /* The job cannot change from here on, but it may have since the hints were read. */
    seat = worker - team->first_worker;
    seated = seated && seat < team->seat_count;
    seated = seated && (!awaited || (team->job->command && command_leads_to(team->job->command, awaited)));
    seated = seated && !atomic_exchange(&team->seats[seat].is_taken, true);
    if (seated) {
        wake_others(team);
        take_part(team, seat, NULL);
    }
    if (atomic_fetch_sub(&team->state, 1) == (LEADER_SLEEPS | 1)) futex_wake(&team->state, 1);
    return seated;
}

bool team_help(unsigned worker) {
    for (Team *team = teams; team < teams + TEAM_COUNT; team++)
        if (try_to_help(team, worker, NULL)) return true;
    return false;
}

bool team_help_towards(const Command *awaited) {
    for (Team *team = teams; team < teams + TEAM_COUNT; team++)
        if (team->queue == awaited->event.queue && try_to_help(team, team->first_worker, awaited)) return true;
    return false;
}

static void await_helpers(Team *team) {
    atomic_fetch_and(&team->state, ~IS_OPEN);
    for (uint64_t deadline = now() + pool_spin_time(); team->state && now() < deadline;) spin_pause();
    if (!team->state) return;
    for (unsigned state; (state = atomic_fetch_or(&team->state, LEADER_SLEEPS)) & HELPERS;)
        futex_wait(&team->state, state | LEADER_SLEEPS, 0);
    atomic_fetch_and(&team->state, ~LEADER_SLEEPS);
}

/* Returns the leader's seat. */
static unsigned form(Team *team, Job *job, uint64_t first_unit, unsigned count) {
    uint64_t units = job->units - first_unit, slice_units = divide_up(units, INT32_MAX);
    uint64_t slices = divide_up(units, slice_units);
    int worker = pool_worker();
    unsigned own = worker == NOT_A_WORKER ? 0 : MIN(worker - job->device->first_unit, count - 1);
    team->job = job;
    team->first_unit = first_unit;
    team->slice_units = slice_units;
    team->first_chunk = slices * CHUNK_TIME / MAX(job->estimate, 1ul) + 1;
    team->largest_chunk = MAX(team->first_chunk, slices / count / LEAST_CHUNKS);
    for (unsigned seat = 0; seat < count; seat++) {
        Span span = {slices * seat / count, slices * (seat + 1) / count};
        atomic_store_explicit(&team->seats[seat].span, span, memory_order_relaxed);
        atomic_store_explicit(&team->seats[seat].is_taken, seat == own, memory_order_relaxed);
    }
    atomic_store_explicit(&team->busy, 0, memory_order_relaxed);
    atomic_store_explicit(&team->next_to_wake, 0, memory_order_relaxed);
    atomic_store_explicit(&team->first_worker, job->device->first_unit, memory_order_relaxed);
    atomic_store_explicit(&team->queue, job->command ? job->command->event.queue : NULL, memory_order_relaxed);
    atomic_store_explicit(&team->seat_count, count, memory_order_relaxed);
    atomic_fetch_or(&team->state, IS_OPEN);
    return own;
}

static void lead_team(Team *team, Job *job, uint64_t first_unit, unsigned count) {
    unsigned seat = form(team, job, first_unit, count);
    if (count > 1) pool_announce();
    wake_others(team);
    /* The leader can call the reserve only between units, so where they are long it must not put that off. */
    uint64_t time = now();
    bool has_long_units = job->estimate / job->units > RESERVE_DELAY;
    Lead lead = {.reserve_time = has_long_units ? 0 : pool_busy_since() + RESERVE_DELAY,
                 .report_time = time + REPORT_TIME};
    while (has_long_units && !team->seats[0].is_taken && now() < time + CALLER_DELAY) spin_pause();
    call_reserve(team, &lead, time);
    take_part(team, seat, &lead);
    await_helpers(team);
    uint64_t busy = team->busy;
    atomic_store_explicit(&team->seat_count, 0, memory_order_relaxed);
    atomic_store_explicit(&team->is_led, false, memory_order_release);
    if (job->report) job->report(job, busy, job->units - first_unit, true);
}

static Team *claim_team(void) {
    for (Team *team = teams; team < teams + TEAM_COUNT; team++)
        if (!team->is_led && !atomic_exchange(&team->is_led, true)) return team;
    return NULL;
}

static unsigned seats_for(const Job *job, uint64_t units, unsigned threads) {
    /* Threads that must take turns at a processor come too late for a short job. */
    if (job->estimate <= SHORT_JOB_TIME) threads = MIN(threads, machine()->processors);
    uint64_t count = MIN(MIN(job->estimate / (TINY_TIME / 2), units), (uint64_t)threads);
    while (count * SEAT_TIME > job->estimate / count) count -= count / 8 + 1;
    return count;
}

void team_lead(Job *job, unsigned threads) {
    uint64_t done = 0, start = now();
    bool is_tiny = job->estimate <= TINY_TIME;
    if (is_tiny && job->units > 1) {
        /* Other arguments may have made it long: try a part. */
        done = divide_up(job->units, 8);
        job->run(job, 0, done);
        job->estimate = (now() - start) * (job->units / done);
        is_tiny = job->estimate <= 4 * TINY_TIME;
    }
    Team *team = is_tiny || job->units - done < 2 ? NULL : claim_team();
    if (team) return lead_team(team, job, done, seats_for(job, job->units - done, threads));
    job->run(job, done, job->units);
    if (job->report) job->report(job, now() - start, job->units, true);
}
