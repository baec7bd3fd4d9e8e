#include "core/pointer_users.h"

#include <stdlib.h>

#include "core/event.h"
#include "core/memory.h"
#include "core/queue.h"
#include "core/thread.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }
__attribute__((constructor)) static void guard_forks(void) { pthread_atfork(lock, unlock, unlock); }

void pointer_users_consider(Command *command, cl_context context) {
    if (command->work != WORK_COPY || command->pointers.named || addresses_are_empty(context)) return;
    const CopyCommand *copy = (const CopyCommand *)command;
    const Place *host = !command->memory[0] ? &copy->destination : !command->memory[1] ? &copy->source : NULL;
    if (host) command->pointers = (PointerUse){.named = command->memory, .host = host->address};
}

void pointer_users_add(Command *command) {
    Command **newest = &command->event.context->pointer_user;
    lock();
    command->pointers.older = *newest;
    if (*newest) (*newest)->pointers.newer = command;
    *newest = command;
    unlock();
}

void pointer_users_remove(Command *command) {
    lock();
    Command *older = command->pointers.older, *newer = command->pointers.newer;
    if (older) older->pointers.newer = newer;
    *(newer ? &newer->pointers.older : &command->event.context->pointer_user) = older;
    unlock();
}

void pointer_users_forget_steps(Command *replay) {
    lock();
    replay->pointers.steps_reach = NULL;
    replay->pointers.kinds = UINT32_MAX;
    unlock();
}

bool pointer_use_reaches(const PointerUse *use, cl_mem allocation) {
    if ((uintptr_t)use->host - (uintptr_t)allocation->data < allocation->size) return true;
    for (size_t index = 0; index < use->named_count; index++)
        if (use->named[index] == allocation) return true;
    return use->kinds >> allocation->allocation.kind & 1;
}

static bool may_reach(const Command *command, cl_mem allocation) {
    /* A parent's commands never end here. */
    if (has_ended(&command->event) || command->event.queue->generation != process_generation()) return false;
    const PointerUse *use = &command->pointers;
    return use->steps_reach ? use->steps_reach(command, allocation) : pointer_use_reaches(use, allocation);
}

/* With the lock. Counts them, and holds the first `room` in `users`. */
static size_t find_users(cl_mem allocation, Command **users, size_t room) {
    size_t count = 0;
    for (Command *each = allocation->context->pointer_user; each; each = each->pointers.older) {
        if (!may_reach(each, allocation)) continue;
        if (count < room) users[count] = object_hold(each);
        count++;
    }
    return count;
}

cl_int pointer_users_await(cl_mem allocation) {
    lock();
    size_t count = find_users(allocation, NULL, 0);
    Command **users = count ? malloc(count * sizeof *users) : NULL;
    if (users) count = find_users(allocation, users, count); /* some may have ended meanwhile */
    unlock();
    if (count) REQUIRE_ALLOCATED(users);
    for (size_t index = 0; index < count; index++) {
        event_await_end(&users[index]->event);
        object_drop(users[index]);
    }
    free(users);
    return CL_SUCCESS;
}
