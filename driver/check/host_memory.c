#include "check/host_memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check/hooks.h"

/* These bytes in turn are a NaN in each floating-point type, and a negative number in each integer. */
static const uint8_t pattern[2] = {0xf5, 0xff};

struct Loan {
    Loan *next;
    Region region;
    const char *command, *place;
    const void *mapping;
    char *data; /* for a destination */
    uint64_t digest;
    bool is_watched; /* no command has written to it */
    bool has_started, has_ended;
    Moment moment;
};

/* Each command looks through them all. */
enum { MOST_LOANS = 1024 };

static Loan *loans;
static size_t loan_count;

/* A faulty host may have freed it. */
static bool is_still_there(const Region *region) {
    uintptr_t start = (uintptr_t)region->place.address & -(uintptr_t)getpagesize();
    uintptr_t end = (uintptr_t)region_row(region, region_rows(region) - 1) + region->size[0];
    return msync((void *)start, end - start, MS_ASYNC) == 0;
}

static uint64_t mix(uint64_t digest, uint64_t word) {
    digest = (digest ^ word) * 0x9e3779b97f4a7c15;
    return digest ^ digest >> 32;
}

static uint64_t digest_of(const Region *region) {
    uint64_t lanes[4] = {0}, words[4];
    for (size_t row = 0; row < region_rows(region); row++)
        for (size_t at = 0; at < region->size[0]; at += sizeof words) {
            const char *start = region_row(region, row) + at;
            if (region->size[0] - at >= sizeof words)
                memcpy(words, start, sizeof words);
            else
                memcpy(memset(words, 0, sizeof words), start, region->size[0] - at);
            for (size_t lane = 0; lane < COUNT(lanes); lane++) lanes[lane] = mix(lanes[lane], words[lane]);
        }
    return mix(mix(mix(mix(0, lanes[0]), lanes[1]), lanes[2]), lanes[3]);
}

static Loan *lend(const Region *region, const char *command, const char *place) {
    Loan *loan = region_rows(region) && loan_count < MOST_LOANS ? malloc(sizeof *loan) : NULL;
    if (!loan) return NULL;
    *loan = (Loan){loans, *region, command, place, .is_watched = true};
    loan_count++;
    return loans = loan;
}

Loan *lend_source(const Region *region, const char *command, const char *place) {
    Loan *loan = lend(region, command, place);
    if (loan) loan->digest = digest_of(region);
    return loan;
}

Loan *lend_destination(Region *destination, const char *command, const char *place) {
    size_t width = destination->size[0];
    char *data = malloc(width * region_rows(destination));
    Loan *loan = data ? lend(destination, command, place) : NULL;
    if (!loan) return free(data), NULL;
    for (size_t row = 0; row < region_rows(destination); row++) {
        char *start = region_row(destination, row);
        for (size_t at = 0; at < width; at++) start[at] = at % 2 ? pattern[1] : pattern[0];
    }
    destination->place = (Place){loan->data = data, width, width * destination->size[1]};
    return loan;
}

void lend_mapping(const Region *region, const void *mapping, const char *place) {
    Loan *loan = lend_source(region, "", place);
    if (loan) loan->mapping = mapping, loan->has_started = true;
}

/* Bytes that the host has written stay, as if it had waited first. Returns whether there were none. */
static bool deliver(const Loan *loan) {
    bool is_intact = true;
    size_t width = loan->region.size[0];
    for (size_t row = 0; row < region_rows(&loan->region); row++) {
        uint8_t *start = (uint8_t *)region_row(&loan->region, row), *data = (uint8_t *)loan->data + row * width;
        bool is_whole = memcmp(start, pattern, MIN(width, sizeof pattern)) == 0 &&
                        (width <= sizeof pattern || memcmp(start, start + sizeof pattern, width - sizeof pattern) == 0);
        is_intact &= is_whole;
        if (is_whole) memcpy(start, data, width);
        for (size_t at = 0; !is_whole && at < width; at++)
            if (start[at] == pattern[at % 2]) start[at] = data[at];
    }
    return is_intact;
}

void host_memory_forgive(const Region *region) {
    for (Loan *loan = loans; loan; loan = loan->next)
        if (!loan->data && regions_overlap(&loan->region, region)) loan->is_watched = false;
}

static void examine(Loan *loan) {
    if (!loan->is_watched && !loan->data) return;
    bool is_intact =
        is_still_there(&loan->region) && (loan->data ? deliver(loan) : digest_of(&loan->region) == loan->digest);
    Entry first = {.kind = ENTRY_KIND_HOST_CHANGE, .details = {loan->data != NULL}};
    first.bytes = loan->region.size[0] * region_rows(&loan->region);
    if (!is_intact && loan->is_watched)
        journal_tally(&first, 0, 2, (const char *[]){loan->command, loan->place, host_place(), NULL})->entry->count++;
    loan->is_watched = false;
    if (loan->data) host_memory_forgive(&loan->region);
}

static void remove_loan(Loan **link) {
    Loan *loan = *link;
    *link = loan->next;
    loan_count--;
    free(loan->data);
    free(loan);
}

void loan_start(Loan *loan) { loan->has_started = true; }

void loan_end(Loan *loan, Moment moment) {
    loan->moment = moment;
    loan->has_ended = true;
    if (!is_checking()) host_memory_give_back_all();
}

void end_loan_of_mapping(const void *mapping, bool is_examined) {
    Loan **link = &loans;
    while (*link && (*link)->mapping != mapping) link = &(*link)->next;
    if (*link && is_examined) examine(*link);
    if (*link) remove_loan(link);
}

void host_memory_touch(const Region *region, bool writes) {
    for (Loan **link = &loans, *loan; (loan = *link);) {
        bool matters = (writes || loan->data) && regions_overlap(&loan->region, region);
        if (matters && (loan->has_ended || !loan->data)) examine(loan);
        if (matters) loan->is_watched = false;
        if (matters && loan->has_ended)
            remove_loan(link);
        else
            link = &loan->next;
    }
}

static void give_back(const Clock *clock) {
    for (Loan **link = &loans, *loan; (loan = *link);) {
        if (loan->has_ended && (!clock || clock_knows(clock, loan->moment))) {
            examine(loan);
            remove_loan(link);
        } else {
            link = &loan->next;
        }
    }
}

void host_memory_give_back(void) { give_back(host_clock()); }

void host_memory_give_back_all(void) {
    for (Loan *loan = loans; loan; loan = loan->next) loan->is_watched = false;
    give_back(NULL);
}

void host_memory_refresh(void) {
    for (Loan *loan = loans; loan; loan = loan->next)
        if (!loan->has_started && !loan->data && is_still_there(&loan->region)) loan->digest = digest_of(&loan->region);
}
