/* Which accesses of one launch its locks and flags order. Where it runs out of room, more counts as ordered. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Locks Locks;

/* Who made an access, and when. A count that has stopped is ANY_COUNT. */
typedef struct {
    uint64_t item, group;
    unsigned releases, barriers;
} Actor;

enum { ANY_COUNT = 31 };

/* NULL for want of memory. */
Locks *locks_create(uint64_t items, uint64_t groups);
void locks_destroy(Locks *locks);

/* Before an atomic operation that may write, and after one whose result is tested. */
void locks_release(Locks *locks, Actor actor, uint64_t address);
void locks_acquire(Locks *locks, Actor actor, uint64_t address);
bool locks_order(Locks *locks, Actor earlier, Actor later);
