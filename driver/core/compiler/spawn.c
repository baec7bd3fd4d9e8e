#include "spawn.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/affinity.h"
#include "core/machine.h"
#include "installation.h"

enum { MAX_VARIABLES = 64, STACK_BYTES = 256 << 10 };

typedef struct {
    char *arguments[10];
    char *environment[MAX_VARIABLES];
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    Affinity affinity;
} Plan;

/* Nothing else passes, so LD_PRELOAD, PYTHONPATH and their like never reach the compiler. Some clusters' Pythons
 * need LD_LIBRARY_PATH to start. */
static void choose_environment(char **chosen) {
    static const char *const kept[] = {"CRULLER_", "PATH=", "HOME=", "TMPDIR=", "LD_LIBRARY_PATH=", "PYTHONUSERBASE="};
    size_t count = 0;
    chosen[count++] = "PYTHONHASHSEED=0"; /* the same code in every run */
    chosen[count++] = "PYTHONUTF8=1";
    for (char **variable = environ; variable && *variable && count < MAX_VARIABLES - 1; variable++)
        for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
            if (!strncmp(*variable, kept[i], strlen(kept[i]))) chosen[count++] = *variable;
}

static int spawn(Plan *plan) {
    pid_t compiler;
    return posix_spawn(&compiler, plan->arguments[0], &plan->actions, &plan->attributes, plan->arguments,
                       plan->environment);
}

/* glibc's other name for clone. ThreadSanitizer takes a call of the usual one for a fork, and then misjudges the host.
 */
int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

static int spawn_and_leave(void *argument) {
    Plan *plan = argument;
    sched_setaffinity(0, sizeof plan->affinity, plan->affinity.sets);
    return syscall(SYS_exit, spawn(plan));
}

/* The go-between has no exit signal, which hides it from `wait`, and leaves the compiler an orphan. */
static int spawn_orphan(Plan *plan) {
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) return errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t go_between = __clone(spawn_and_leave, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, plan);
    int error = go_between < 0 ? errno : 0, status;
    if (go_between > 0 && waitpid(go_between, &status, __WALL) > 0 && WIFEXITED(status)) error = WEXITSTATUS(status);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    munmap(stack, STACK_BYTES);
    return go_between < 0 && error == EINVAL ? spawn(plan) : error; /* qemu-user has no such clone */
}

static int arrange(Plan *plan, int channel) {
    /* A group of its own keeps the terminal's signals away. */
    short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_USEVFORK;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setflags(&plan->attributes, flags);
    posix_spawnattr_setsigmask(&plan->attributes, &none);
    posix_spawnattr_setsigdefault(&plan->attributes, &all);
    int error = 0;
    for (int stream = 0; stream < 3 && !error; stream++)
        error = posix_spawn_file_actions_adddup2(&plan->actions, channel, stream);
    return error;
}

int spawn_compiler(const char *interpreter, const char *target, int channel) {
    char script[PATH_MAX + 32];
    snprintf(script, sizeof script, "%s/service/start.py", package_folder());
    char workers[16];
    snprintf(workers, sizeof workers, "%u", machine()->compilers);
    Plan plan = {.arguments = {(char *)interpreter, "-s", "-S", "-P", script, (char *)target, workers}};
    plan.affinity = process_affinity();
    choose_environment(plan.environment);
    posix_spawn_file_actions_init(&plan.actions);
    posix_spawnattr_init(&plan.attributes);
    int error = arrange(&plan, channel);
    if (!error) error = spawn_orphan(&plan);
    posix_spawnattr_destroy(&plan.attributes);
    posix_spawn_file_actions_destroy(&plan.actions);
    return error;
}
