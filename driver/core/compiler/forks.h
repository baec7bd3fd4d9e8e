/* Keeps the descriptors of a request that is under way from a forked child. Should the parent end first, the child's
 * copies would leave the compiler waiting for a reader, and other processes for a claim. */
#pragma once

typedef struct OwnDescriptor OwnDescriptor;
struct OwnDescriptor {
    OwnDescriptor *next;
    int number;
};

/* `fork` waits for this lock. */
void forks_lock(void);
void forks_unlock(void);

/* With the lock, under which it was opened. A child closes it. */
void own_descriptor_add(OwnDescriptor *own, int number);
/* Takes the lock. */
void own_descriptor_close(OwnDescriptor *own);
