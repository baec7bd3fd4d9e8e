/* What the trials of one hot variant have shown so far. It is plain data, which the cache keeps from run to run. */
#pragma once

#include "abi.h"
#include "core/bout.h"
#include "timeline.h"

enum { MOST_ENTRANTS = 16, FIRST_CHOICE = 0, NOBODY = MOST_ENTRANTS };
#define NEVER UINT64_MAX

typedef struct {
    char schedule[SCHEDULE_BYTES]; /* empty for the first choice */
    bool is_earlier_code;          /* it served these launches before the hot variant was there */
    uint32_t bouts;
    uint64_t pairs;         /* of its latest bout */
    uint64_t relative_time; /* against FIRST_CHOICE_TIME, or 0 before its first bout */
    uint64_t due;           /* the `Standings.time` from which it may challenge, or NEVER */
} Entrant;

/* The first sample of a pair. Its match may come in another launch, or in another run. */
typedef struct {
    uint64_t items; /* 0 if there is none */
    uint64_t time;
    Side side;
    uint32_t passed; /* samples that did not match it */
} FirstHalf;

typedef struct {
    uint64_t time;        /* of the variant's launches in all runs: nanoseconds, summed over threads */
    uint64_t spent;       /* on the trials, likewise */
    uint64_t usual_items; /* of the launches, weighted by their time */
    uint32_t count;
    uint32_t champion;
    uint32_t challenger; /* or NOBODY */
    Bout bout;
    FirstHalf first_half;
    uint32_t unmatched; /* first halves in a row that were given up */
    Entrant entrants[MOST_ENTRANTS];
} Standings;

void standings_begin(Standings *standings);
/* Whether data from the cache is safe to go on with. */
bool standings_are_sound(const Standings *standings);
/* Does nothing if it is there already, or if there is no room. */
void standings_enter(Standings *standings, const char *schedule, bool is_earlier_code);
void standings_add_time(Standings *standings, uint64_t time, uint64_t launch_items);
/* The time that trials may still take. */
uint64_t standings_credit(const Standings *standings);
bool standings_are_final(const Standings *standings);

void standings_begin_bout(Standings *standings, uint32_t challenger);
/* Any verdict but OPEN ends the bout. */
Verdict standings_add_pair(Standings *standings, const uint64_t times[2]);
/* Whether the bout has a use for a sample of this size. One whose samples never match ends without a verdict. */
bool standings_take_size(Standings *standings, uint64_t items);
/* The credit that a pair needs, if one of its samples takes the champion so long. */
uint64_t standings_feared_cost(const Standings *standings, uint64_t estimate);
/* Adds half of a pair, of a size that was taken, and charges for it. A second half is of the other side. */
Verdict standings_add_sample(Standings *standings, Side side, uint64_t items, uint64_t time);
/* For an entrant whose code cannot be had. A champion leaves its place to the first choice, and gets a rematch. */
void standings_withdraw(Standings *standings, uint32_t entrant);

enum { TRIAL_SHARE_DIVISOR = 20 }; /* trials take at most this part of a kernel's time */
