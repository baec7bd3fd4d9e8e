/* host DRIVER scenarios NAME... | faults ... | sequences ... | process ... | parsers ... | serve */
#include "host.h"

#include <dirent.h>
#include <dlfcn.h>
#include <setjmp.h>

#include "loader.h"

static void *driver;

void *driver_symbol(const char *name) {
    void *symbol = dlsym(driver, name);
    CHECK(symbol);
    return symbol;
}

/* Unlike a real loader this passes null handles on, so that the driver's own checks are tested. */
static void load_driver(const char *path) {
    driver = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!driver) die(__FILE__, __LINE__, dlerror());
    cl_platform_id platform;
    __typeof__(clGetPlatformIDs) *list_platforms = driver_symbol("clIcdGetPlatformIDsKHR");
    CHECK(list_platforms(1, &platform, NULL) == CL_SUCCESS);
    dispatch = *(void ***)platform;
}

typedef struct {
    void *handle;
    cl_int (*release)(void *handle); /* NULL for shared memory */
    cl_context context;
} Kept;

static _Thread_local struct {
    jmp_buf *escape;
    Kept kept[256];
    size_t count;
    cl_int code;
    const char *file;
    int line;
} current;

void die(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    _exit(1);
}

static _Noreturn void die_of_code(void) {
    char text[64];
    snprintf(text, sizeof text, "unexpected code %d", current.code);
    die(current.file, current.line, text);
}

void expect(cl_int wanted, cl_int got, const char *file, int line) {
    if (got == wanted) return;
    current.code = got;
    current.file = file;
    current.line = line;
    if (got == CL_SUCCESS || !current.escape) die_of_code();
    longjmp(*current.escape, 1);
}

void keep(void *handle, void *release) {
    CHECK(current.count < COUNT(current.kept));
    current.kept[current.count++] = (Kept){handle, release, NULL};
}

void *keep_svm(cl_context context, void *address) {
    OK(address ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY);
    keep(address, NULL);
    current.kept[current.count - 1].context = context;
    return address;
}

cl_event *kept_event(void) {
    keep(NULL, clReleaseEvent);
    return (cl_event *)&current.kept[current.count - 1].handle;
}

void await_count(atomic_int *counter, int count) {
    while (*counter < count) usleep(200);
}

int count_entries(const char *path) {
    DIR *folder = opendir(path);
    int count = -2;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static void release_kept(void) {
    for (Kept *kept = current.kept; kept < current.kept + current.count; kept++)
        if (kept->handle && kept->release == (void *)clReleaseEvent) clSetUserEventStatus(kept->handle, CL_COMPLETE);
    for (Kept *kept = current.kept; kept < current.kept + current.count; kept++)
        if (kept->handle && kept->release == (void *)clReleaseCommandQueue)
            for (int tries = 0; clFinish(kept->handle) != CL_SUCCESS; tries++) CHECK(tries < 3);
    /* Oldest first: each object must keep alive what it needs. */
    for (Kept *kept = current.kept; kept < current.kept + current.count; kept++) {
        if (kept->context)
            clSVMFree(kept->context, kept->handle);
        else if (kept->handle)
            CHECK(kept->release(kept->handle) == CL_SUCCESS);
    }
    /* A pointer left here would hide a leak from the sanitiser. */
    memset(current.kept, 0, sizeof current.kept);
    current.count = 0;
}

cl_int attempt(const Scenario *scenario) {
    jmp_buf escape;
    current.escape = &escape;
    current.code = CL_SUCCESS;
    if (!setjmp(escape)) {
        Session session = {.device = first_device()};
        session.context = NEW(clCreateContext, NULL, 1, &session.device, NULL, NULL);
        session.queue = NEW(clCreateCommandQueue, session.context, session.device, CL_QUEUE_PROFILING_ENABLE);
        scenario->run(session);
    }
    current.escape = NULL;
    release_kept();
    return current.code;
}

static const Scenario *const LISTS[] = {memory_scenarios, queue_scenarios, program_scenarios};

const Scenario *find_scenario(const char *name) {
    for (size_t list = 0; list < COUNT(LISTS); list++)
        for (const Scenario *scenario = LISTS[list]; scenario->name; scenario++)
            if (strcmp(scenario->name, name) == 0) return scenario;
    die(__FILE__, __LINE__, "no such scenario");
}

void run_scenario(const char *name) {
    if (attempt(find_scenario(name)) != CL_SUCCESS) die_of_code();
}

cl_device_id first_device(void) {
    cl_platform_id platform;
    cl_device_id device;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    return device;
}

cl_program build(Session session, const char *source, const char *options) {
    cl_program program = NEW(clCreateProgramWithSource, session.context, 1, &source, NULL);
    OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    return program;
}

cl_kernel build_kernel(Session session, const char *source) {
    return NEW(clCreateKernel, build(session, source, "-cl-std=CL3.0"), "k");
}

cl_mem buffer_of(Session session, void *contents, size_t size) {
    return NEW(clCreateBuffer, session.context, contents ? CL_MEM_COPY_HOST_PTR : 0, size, contents);
}

void set_memory(cl_kernel kernel, cl_uint index, cl_mem memory) {
    OK(clSetKernelArg(kernel, index, sizeof memory, &memory));
}

void launch(Session session, cl_kernel kernel, size_t items) {
    OK(clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, &items, NULL, NO_EVENTS));
}

void read_all(Session session, cl_mem buffer, void *contents, size_t size) {
    OK(clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, size, contents, NO_EVENTS));
}

static int scenarios_main(char **names) {
    for (; *names; names++) run_scenario(*names);
    return 0;
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        int (*main)(char **arguments);
    } commands[] = {{"scenarios", scenarios_main}, {"faults", faults_main},   {"sequences", sequences_main},
                    {"process", process_main},     {"parsers", parsers_main}, {"serve", serve_main}};
    CHECK(count > 2);
    load_driver(arguments[1]);
    for (size_t index = 0; index < COUNT(commands); index++)
        if (strcmp(commands[index].name, arguments[2]) == 0) return commands[index].main(arguments + 3);
    die(__FILE__, __LINE__, "no such command");
}
