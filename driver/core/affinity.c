#include "core/affinity.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As the process had them at the first call, whatever OpenMP has done to its threads before or since. */
static Affinity before_binding;

static void add_all(Affinity *affinity, const Affinity *more) {
    CPU_OR_S(sizeof *affinity, affinity->sets, affinity->sets, more->sets);
}

static void add_thread(Affinity *affinity, pid_t thread) {
    Affinity own;
    if (sched_getaffinity(thread, sizeof own, own.sets) == 0) add_all(affinity, &own);
}

static bool openmp_may_bind(void) {
    const char *policy = getenv("OMP_PROC_BIND");
    if (policy && *policy) return strcasecmp(policy, "false") != 0;
    return getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY") || getenv("KMP_AFFINITY");
}

/* LLVM's and Intel's runtimes bind when they start their threads, which then cover the places. */
static void add_all_threads(Affinity *affinity) {
    DIR *threads = opendir("/proc/self/task");
    if (!threads) return;
    for (struct dirent *thread; (thread = readdir(threads));) add_thread(affinity, atoi(thread->d_name));
    closedir(threads);
}

/* GCC's runtime binds the main thread as soon as it is loaded, and only its list of places keeps the other CPUs. */
static void add_places(Affinity *affinity, void *runtime) {
    int (*count_places)(void) = dlsym(runtime, "omp_get_num_places");
    int (*count_cpus)(int place) = dlsym(runtime, "omp_get_place_num_procs");
    void (*list_cpus)(int place, int *cpus) = dlsym(runtime, "omp_get_place_proc_ids");
    /* Conda installs LLVM's runtime under GCC's name, and a question would make that bind this thread. */
    if (!count_places || !count_cpus || !list_cpus || dlsym(runtime, "__kmpc_fork_call")) return;
    for (int place = 0; place < count_places(); place++) {
        int count = count_cpus(place), *cpus = calloc(count, sizeof *cpus);
        if (!cpus) return;
        list_cpus(place, cpus);
        while (count--) CPU_SET_S(cpus[count], sizeof *affinity, affinity->sets);
        free(cpus);
    }
}

typedef struct {
    unsigned to_skip;
    char path[PATH_MAX];
} Search;

/* Wheels bring copies of their own, with names such as libgomp-a34b3233.so.1. */
static int find_libgomp(struct dl_phdr_info *library, size_t size, void *argument) {
    Search *search = argument;
    if (strncmp(basename(library->dlpi_name), "libgomp", strlen("libgomp")) != 0 || search->to_skip--) return false;
    snprintf(search->path, sizeof search->path, "%s", library->dlpi_name);
    return true;
}

static Affinity of_main_and_this_thread(void) {
    Affinity affinity = {0};
    add_thread(&affinity, getpid());
    add_thread(&affinity, 0);
    return affinity;
}

static void look_behind_binding(void) {
    before_binding = of_main_and_this_thread();
    if (!openmp_may_bind()) return;
    add_all_threads(&before_binding);
    for (unsigned index = 0;; index++) {
        Search search = {.to_skip = index};
        if (!dl_iterate_phdr(find_libgomp, &search)) return;
        void *runtime = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!runtime) continue;
        add_places(&before_binding, runtime);
        dlclose(runtime);
    }
}

Affinity process_affinity(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_behind_binding);
    return openmp_may_bind() ? before_binding : of_main_and_this_thread();
}
