/* The host's memory while a command owns it. All of this needs the checker's lock.
 *
 * The host must not change the source of a transfer, or what it has mapped for reading. A digest shows whether it did.
 * Nor may it touch a transfer's destination. That is filled with a pattern, and gets its data as late as is allowed.
 */
#pragma once

#include "check/uses.h"

typedef struct Loan Loan;

/* These return NULL for want of memory, or past a limit. A loan lasts until the host learns of its moment, once it has
 * one. */
Loan *lend_source(const Region *region, const char *command, const char *place);
/* Points `destination` to memory that holds the data meanwhile. */
Loan *lend_destination(Region *destination, const char *command, const char *place);
/* Its command has started or ended. */
void loan_start(Loan *loan);
void loan_end(Loan *loan, Moment moment);

/* This kind lasts until the next call. */
void lend_mapping(const Region *region, const void *mapping, const char *place);
void end_loan_of_mapping(const void *mapping, bool is_examined);

/* Before a command reads or writes the region. It may be any memory. */
void host_memory_touch(const Region *region, bool writes);
/* After one has written to it, which may have begun before a loan did. */
void host_memory_forgive(const Region *region);
/* The host's clock has advanced. */
void host_memory_give_back(void);
void host_memory_give_back_all(void);
/* The host has let commands start, and so may have been filling their sources until now. */
void host_memory_refresh(void);
