/* This process's findings, in a mapped file: whatever ends the process, they are there. */
#pragma once

#include <stdbool.h>

#include "core/launch.h"

/* Begins a session, with a journal of its own. */
void journal_open(uint32_t checks, const char *folder);
/* It differs for each. */
unsigned session_number(void);
/* Has the report able to read the program, and gives its name for that. */
const char *journal_program(const LaunchCommand *launch);

/* Guards the journal and the checker's other lists. `fork` waits for it. */
void checker_lock(void);
void checker_unlock(void);

/* Whether any of them is. */
bool is_check_on(uint32_t checks);

/* A copy that lasts, and is the same for equal texts. Never NULL. It may be called with the lock. */
const char *lasting_text(const char *text);

typedef struct {
    Entry *entry;        /* the journal's */
    unsigned generation; /* of the process whose journal that is */
    uint64_t first_launch, last_launch, lowest_item;
} Tally;

/* With the lock. Finds or adds the entry of this kind, `distinction` and first `key_count` texts. A new one starts as
 * `first`. `texts` ends with NULL. Never NULL. */
Tally *journal_tally(const Entry *first, uint64_t distinction, size_t key_count, const char *const *texts);
/* For what nobody is to hear of. */
Tally *journal_unheard(void);
/* With the lock. From the one to the other, all tallies last. Otherwise they last while they count a live object. */
void journal_hold(void);
void journal_drop(void);
/* Counts one more of such an entry. */
Tally *journal_count(const Entry *first, uint64_t distinction, size_t key_count, const char *const *texts);
