#include "forks.h"

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static OwnDescriptor *newest;

void forks_lock(void) { pthread_mutex_lock(&lock); }
void forks_unlock(void) { pthread_mutex_unlock(&lock); }

static void enter_child(void) {
    for (; newest; newest = newest->next) close(newest->number);
    forks_unlock();
}

/* At load: a fork that is under way skips handlers that are registered meanwhile. */
__attribute__((constructor)) static void guard_forks(void) { pthread_atfork(forks_lock, forks_unlock, enter_child); }

void own_descriptor_add(OwnDescriptor *own, int number) {
    *own = (OwnDescriptor){newest, number};
    newest = own;
}

void own_descriptor_close(OwnDescriptor *own) {
    forks_lock();
    OwnDescriptor **link = &newest;
    while (*link != own) link = &(*link)->next;
    *link = own->next;
    close(own->number);
    forks_unlock();
}
