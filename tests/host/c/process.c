/* process CASE: what the driver does to the process around it, and how it bears with an odd one. */
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "host.h"

static bool has_child(void) { return waitpid(-1, NULL, WNOHANG | __WALL) != -1 || errno != ECHILD; }

static bool has_mapped(const char *word) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096];
    bool found = false;
    while (fgets(line, sizeof line, maps))
        if (strrchr(line, '/') && strcasestr(strrchr(line, '/'), word)) found = true;
    fclose(maps);
    return found;
}

static void use_driver(void) {
    const char *names[] = {"kernels", "hot_kernel", "events", "failed_builds", "large_buffers"};
    for (size_t index = 0; index < COUNT(names); index++) run_scenario(names[index]);
}

static void listing(void) {
    char name[256];
    int descriptors = count_entries("/proc/self/fd");
    OK(clGetDeviceInfo(first_device(), CL_DEVICE_NAME, sizeof name, name, NULL));
    CHECK(count_entries("/proc/self/task") == 1 && count_entries("/proc/self/fd") == descriptors && !has_child());
}

static void resources(void) {
    cl_ulong values[3] = {0};
    cl_uint names[] = {CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_MAX_MEM_ALLOC_SIZE};
    for (size_t index = 0; index < COUNT(names); index++)
        OK(clGetDeviceInfo(first_device(), names[index], sizeof *values, &values[index], NULL));
    printf("%lu %lu %lu\n", values[0], values[1], values[2]);
}

typedef struct {
    void *handlers[NSIG];
    bool blocked[NSIG];
    char environment[1 << 16], locale[256], folder[4096];
    struct rlimit limits[RLIM_NLIMITS];
    int rounding, priority, inheritable_descriptors;
    long random;
} State;

static void record(State *state) {
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0) state->handlers[number] = action.sa_handler;
        state->blocked[number] = sigismember(&mask, number) == 1;
    }
    for (char **entry = environ; *entry; entry++)
        strncat(state->environment, *entry, sizeof state->environment - strlen(state->environment) - 1);
    strcpy(state->locale, setlocale(LC_ALL, NULL));
    CHECK(getcwd(state->folder, sizeof state->folder));
    for (int limit = 0; limit < RLIM_NLIMITS; limit++) getrlimit(limit, &state->limits[limit]);
    state->rounding = fegetround();
    state->priority = getpriority(PRIO_PROCESS, 0);
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        state->inheritable_descriptors += fcntl(descriptor, F_GETFD) == 0;
    state->random = random();
}

static atomic_int signals_seen;
static void count_signal(int number) { signals_seen++; }

static void untouched(void) {
    static State before, after;
    signal(SIGCHLD, count_signal);
    setlocale(LC_ALL, "C.UTF-8");
    srandom(5);
    record(&before);
    srandom(5);
    use_driver();
    record(&after);
    CHECK(memcmp(&before, &after, sizeof before) == 0);
    CHECK(!has_child() && !signals_seen);
    CHECK(has_mapped("cruller") && !has_mapped("llvm") && !has_mapped("python") && !has_mapped("stdc++"));

    /* A signal that the host blocks to fetch it later must not be taken by one of the driver's threads. */
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGTERM);
    usleep(20000);
    CHECK(sigwaitinfo(&set, NULL) == SIGTERM);
}

static uint64_t float_mode(void) {
#ifdef __x86_64__
    return __builtin_ia32_stmxcsr();
#else
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control | fetestexcept(FE_ALL_EXCEPT);
#endif
}

static void compute_with_floats(Session s) {
    enum { ITEMS = 1 << 18 };
    static uint32_t bits[ITEMS][3];
    cl_kernel kernel =
        build_kernel(s, "kernel void k(global float *p, float one, float tiny) { p += 3 * get_global_id(0);"
                        " p[0] = one / 3; p[1] = tiny + tiny; p[2] = one / (one - one); }");
    cl_mem buffer = buffer_of(s, NULL, sizeof bits);
    set_memory(kernel, 0, buffer);
    OK(clSetKernelArg(kernel, 1, 4, &(uint32_t){0x3F800000}));
    OK(clSetKernelArg(kernel, 2, 4, &(uint32_t){1}));
    for (size_t round = 0; round < 8; round++) { /* small launches run on this thread, and large ones on others too */
        size_t items = round % 4 == 3 ? ITEMS : 1;
        launch(s, kernel, items);
        read_all(s, buffer, bits, items * sizeof *bits);
        for (size_t item = 0; item < items; item++)
            CHECK(bits[item][0] == 0x3EAAAAAB && bits[item][1] == 2 && bits[item][2] == 0x7F800000);
    }
}

static void odd_float_mode(void) {
    fesetround(FE_DOWNWARD);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_DIVBYZERO | FE_INVALID);
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(float_mode() | 0x8040); /* flush to zero, and denormals are zero */
#else
    __asm__ volatile("msr fpcr, %0" : : "r"(float_mode() | 1 << 24));
#endif
    uint64_t mode = float_mode();
    OK(attempt(&(Scenario){"floats", compute_with_floats}));
    CHECK(float_mode() == mode);
}

static void ignored_children(void) {
    signal(SIGCHLD, SIG_IGN);
    use_driver();
}

static void *reap_forever(void *unused) {
    for (;; usleep(100)) CHECK(wait(NULL) == -1);
    return NULL;
}

static void waiting_host(void) {
    pthread_create(&(pthread_t){0}, NULL, reap_forever, NULL);
    use_driver();
}

/* What the host then writes to "stdout" must not reach the compiler, and it may open these numbers again. */
static void closed_streams(void) {
    for (int descriptor = 0; descriptor < 3; descriptor++) close(descriptor);
    run_scenario("one_kernel");
    for (int descriptor = 0; descriptor < 3; descriptor++) CHECK(open("/dev/null", O_RDWR) == descriptor);
    use_driver();
}

/* As a daemon does. The files that then take those numbers are the host's, and must stay open and empty. */
static void closed_descriptors(void) {
    run_scenario("one_kernel");
    for (int descriptor = 3; descriptor < 64; descriptor++) close(descriptor);
    FILE *files[16];
    for (size_t index = 0; index < COUNT(files); index++) files[index] = tmpfile();
    run_scenario("kernels");
    for (size_t index = 0; index < COUNT(files); index++) CHECK(lseek(fileno(files[index]), 0, SEEK_END) == 0);
}

/* The compiler must not keep open a pipe whose reader waits for the end. */
static void inherited_pipe(void) {
    int ends[2];
    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    run_scenario("one_kernel");
    close(ends[1]);
    CHECK(read(ends[0], &(char){0}, 1) == 0);
}

static void interrupted_calls(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    ualarm(500, 500);
    use_driver();
    CHECK(signals_seen);
}

static void *work_forever(void *name) {
    for (;;) run_scenario(name);
    return NULL;
}

static void start_busy_threads(void) {
    char *names[] = {"hot_kernel", "events", "failed_builds", "shared_memory", "out_of_order"};
    for (size_t index = 0; index < COUNT(names); index++)
        CHECK(pthread_create(&(pthread_t){0}, NULL, work_forever, names[index]) == 0);
}

static void in_child(void (*work)(void)) {
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        work();
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void short_use(void) {
    run_scenario("kernels");
    run_scenario("large_buffers");
    run_scenario("native_kernels");
}

static void fork_twice(void) {
    run_scenario("binaries");
    in_child(short_use);
}

static void fork_after_use(void) {
    use_driver();
    in_child(fork_twice);
    run_scenario("compile_and_link");
}

static void fork_while_busy(void) {
    start_busy_threads();
    for (int round = 0; round < 12; round++, usleep(3000 * round)) in_child(short_use);
}

static void count_destruction(cl_context context, void *counter) { ++*(atomic_int *)counter; }

/* Each round leaves other code unfinished: that which is made ahead, that which a launch waits for, or a better one. */
static void release_while_compiling(void) {
    enum { ROUNDS = 6, ITEMS = 1 << 20 };
    static int values[ITEMS];
    static atomic_int destroyed;
    for (int round = 0, total = 0; round < ROUNDS; round++) {
        char source[256];
        snprintf(source, sizeof source,
                 "kernel void used(global int *p) { p[get_global_id(0)] += %d; } kernel void unused(void) {}", round);
        cl_device_id device = first_device();
        cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        OK(clSetContextDestructorCallback(context, count_destruction, &destroyed));
        cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
        cl_program program = clCreateProgramWithSource(context, 1, &(const char *){source}, NULL, NULL);
        OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
        cl_kernel used = clCreateKernel(program, "used", NULL), unused = clCreateKernel(program, "unused", NULL);
        cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof values, values, NULL);
        set_memory(used, 0, buffer);
        for (int count = round % 3; count--; total += round) launch((Session){device, context, queue}, used, ITEMS);
        if (round % 3 == 2) OK(clFinish(queue));
        OK(clReleaseKernel(used) | clReleaseKernel(unused) | clReleaseProgram(program) | clReleaseMemObject(buffer));
        OK(clReleaseCommandQueue(queue) | clReleaseContext(context));
        await_count(&destroyed, round + 1);
        for (int item = 0; item < ITEMS; item += 1001) CHECK(values[item] == total);
    }
}

static void start_endless_kernel(Session s) {
    cl_kernel kernel = build_kernel(s, "kernel void k(volatile global int *p) { while (!*p); }");
    set_memory(kernel, 0, buffer_of(s, &(int){0}, 4));
    launch(s, kernel, 1 << 16);
    OK(clFlush(s.queue));
    usleep(50000);
    exit(0);
}

static void exit_during_kernel(void) { OK(attempt(&(Scenario){"endless", start_endless_kernel})); }

static void exit_while_busy(void) {
    start_busy_threads();
    usleep(300000);
    exit(0);
}

static Session survivor;

static void use_and_release_at_exit(void) {
    OK(clFinish(survivor.queue));
    OK(clReleaseCommandQueue(survivor.queue));
    OK(clReleaseContext(survivor.context));
    run_scenario("kernels");
}

static void leave_for_exit(Session s) {
    survivor = s;
    OK(clRetainCommandQueue(s.queue));
    OK(clRetainContext(s.context));
}

static void exit_handler(void) {
    atexit(use_and_release_at_exit);
    OK(attempt(&(Scenario){"survivor", leave_for_exit}));
    run_scenario("hot_kernel");
}

static void use_private_array(Session s) {
    cl_kernel kernel =
        build_kernel(s, "kernel void k(global int *p, int n) { int a[1 << 20];"
                        " for (int i = 0; i < 1 << 20; i++) a[i] = i ^ n; p[get_global_id(0)] = a[*p]; }");
    int value = 777;
    cl_mem buffer = buffer_of(s, &value, 4);
    set_memory(kernel, 0, buffer);
    OK(clSetKernelArg(kernel, 1, 4, &(int){0}));
    for (int round = 0; round < 4; round++) launch(s, kernel, 1);
    read_all(s, buffer, &value, 4);
    CHECK(value == 777);
}

static void *run_on_small_stack(void *unused) {
    OK(attempt(&(Scenario){"private array", use_private_array}));
    use_driver();
    return NULL;
}

static void small_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10); /* the host program's thread-local data take 100 KB of it */
    CHECK(pthread_create(&thread, &attributes, run_on_small_stack, NULL) == 0);
    pthread_join(thread, NULL);
}

int process_main(char **arguments) {
#define CASE(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        CASE(listing),         CASE(untouched),          CASE(odd_float_mode),  CASE(ignored_children),
        CASE(waiting_host),    CASE(closed_streams),     CASE(inherited_pipe),  CASE(closed_descriptors),
        CASE(fork_after_use),  CASE(interrupted_calls),  CASE(fork_while_busy), CASE(exit_during_kernel),
        CASE(exit_while_busy), CASE(exit_handler),       CASE(small_stack),     {"resources", resources},
        CASE(release_while_compiling),
    };
    for (size_t index = 0; index < COUNT(cases); index++)
        if (strcmp(cases[index].name, arguments[0]) == 0) {
            cases[index].run();
            return 0;
        }
    die(__FILE__, __LINE__, "no such case");
}
