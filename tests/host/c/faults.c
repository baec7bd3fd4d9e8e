/* faults MODE NAME...: runs each scenario with its first fallible call failing, then its second, and so on.
 *
 * After each the scenario must pass, with no descriptor lost; the sanitiser looks for lost memory. The modes are
 * `shared`, all in one process; `fresh`, a process for each, which reaches what is done only once; and `cold`, which
 * also has an empty cache.
 */
#include <sys/wait.h>

#include "host.h"

enum { NOT_REACHED = 77 };

static bool is_shortage(cl_int code) {
    static const cl_int codes[] = {
        CL_SUCCESS, /* the driver could do without */
        CL_OUT_OF_HOST_MEMORY,    CL_OUT_OF_RESOURCES,        CL_MEM_OBJECT_ALLOCATION_FAILURE,
        CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE,
        CL_COMPILER_NOT_AVAILABLE, CL_LINKER_NOT_AVAILABLE,   CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    };
    for (size_t index = 0; index < COUNT(codes); index++)
        if (codes[index] == code) return true;
    return false;
}

/* Returns whether the scenario made that many calls. */
static bool fail_call(const char *name, long position) {
    atomic_long *countdown = driver_symbol("calls_until_fault");
    _Atomic(const char *) *function = driver_symbol("failed_function");
    int descriptors = count_entries("/proc/self/fd");
    fprintf(stderr, "%s, call %ld\n", name, position);
    *countdown = position;
    cl_int code = attempt(find_scenario(name));
    if (atomic_exchange(countdown, 0)) {
        OK(code);
        return false;
    }
    fprintf(stderr, "  %s failed, and the code was %d\n", *function, code);
    CHECK(is_shortage(code));
    run_scenario(name);
    /* One more is the line to the compiler. A request in the background may have others for a while. */
    static int kept;
    for (int tries = 0; count_entries("/proc/self/fd") > descriptors + !kept; tries++, usleep(50000))
        CHECK(tries < 600);
    kept |= count_entries("/proc/self/fd") > descriptors;
    return true;
}

static bool fail_call_in_child(const char *name, long position, bool cold) {
    pid_t child = fork();
    if (child == 0) {
        char folder[4096];
        snprintf(folder, sizeof folder, "%s/%s%ld", getenv("CRULLER_CACHE_DIR"), name, position);
        if (cold) setenv("CRULLER_CACHE_DIR", folder, 1);
        exit(fail_call(name, position) ? 0 : NOT_REACHED);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    CHECK(WEXITSTATUS(status) == 0 || WEXITSTATUS(status) == NOT_REACHED);
    return WEXITSTATUS(status) == 0;
}

int faults_main(char **arguments) {
    bool shared = strcmp(arguments[0], "shared") == 0, cold = strcmp(arguments[0], "cold") == 0;
    long total = 0;
    for (char **name = arguments + 1; *name; name++)
        for (long position = 1; shared ? fail_call(*name, position) : fail_call_in_child(*name, position, cold);
             position++)
            total++;
    printf("%ld faults\n", total);
    return 0;
}
