#include "core/progress.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/thread.h"
#include "timeline.h"

enum { SECOND = 1000000000, TICK = SECOND / 4, NAME_LETTERS = 32 };
#define CLEAR_LINE "\r\033[K"

static bool is_asked_for;

static struct {
    pthread_mutex_t lock;
    Progress *newest;
    atomic_uint count; /* a futex */
    bool has_thread, is_shown;
} waits;

static void forget_parent(void) { waits = (__typeof__(waits)){0}; }

__attribute__((constructor)) static void read_setting(void) {
    is_asked_for = *(secure_getenv(PROGRESS_SETTING) ?: "");
    if (is_asked_for) pthread_atfork(NULL, NULL, forget_parent);
}

/* The program may have redirected its errors, or have been put in the background. */
static bool is_watched(void) { return tcgetpgrp(STDERR_FILENO) == getpgrp(); }

static void show(const Progress *progress) {
    char name[NAME_LETTERS + 1], line[256];
    snprintf(name, sizeof name, "%s", progress->name);
    for (char *letter = name; *letter; letter++)
        if (*letter < ' ' || *letter > '~') *letter = '?';
    int length = snprintf(line, sizeof line, CLEAR_LINE "cruller: %s %s, %lu s", progress->doing, name,
                          (now() - progress->start) / SECOND);
    waits.is_shown |= write(STDERR_FILENO, line, length) > 0;
}

static void *tick(void *argument) {
    HIDE_FROM_SANITISER();
    for (;;) {
        futex_wait(&waits.count, 0, 0);
        usleep(TICK / 1000);
        pthread_mutex_lock(&waits.lock);
        Progress *oldest = waits.newest;
        while (oldest && oldest->next) oldest = oldest->next;
        if (oldest && now() - oldest->start >= SECOND && is_watched()) show(oldest);
        pthread_mutex_unlock(&waits.lock);
    }
    return NULL;
}

void progress_begin(Progress *progress, const char *doing, const char *name) {
    if (!is_asked_for) return;
    pthread_mutex_lock(&waits.lock);
    *progress = (Progress){waits.newest, doing, name, now()};
    waits.newest = progress;
    if (!waits.has_thread) waits.has_thread = thread_start("cruller-status", tick, NULL);
    if (!waits.count++) futex_wake(&waits.count, 1);
    pthread_mutex_unlock(&waits.lock);
}

void progress_end(Progress *progress) {
    if (!is_asked_for) return;
    pthread_mutex_lock(&waits.lock);
    for (Progress **link = &waits.newest; *link; link = &(*link)->next) {
        if (*link != progress) continue;
        *link = progress->next;
        waits.count--;
        break;
    }
    if (waits.is_shown) waits.is_shown = write(STDERR_FILENO, CLEAR_LINE, sizeof CLEAR_LINE - 1) < 0;
    pthread_mutex_unlock(&waits.lock);
}
