/* Where the application calls from. An interpreter is asked through its C interface, if the process has one. */
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

#include "check/hooks.h"
#include "check/journal.h"

enum { PLACE_BYTES = 1024, NATIVE_FRAMES = 32 };

#define PYTHON_FUNCTIONS(X)                                 \
    X(int, Py_IsInitialized, void)                          \
    X(void *, PyGILState_GetThisThreadState, void)          \
    X(int, PyGILState_Ensure, void)                         \
    X(void, PyGILState_Release, int)                        \
    X(void, PyErr_Fetch, void **, void **, void **)         \
    X(void, PyErr_Restore, void *, void *, void *)          \
    X(void *, PyThreadState_GetFrame, void *)               \
    X(void *, PyFrame_GetBack, void *)                      \
    X(void *, PyFrame_GetCode, void *)                      \
    X(int, PyFrame_GetLineNumber, void *)                   \
    X(void *, PyObject_GetAttrString, void *, const char *) \
    X(void *, PyUnicode_EncodeFSDefault, void *)            \
    X(const char *, PyBytes_AsString, void *)               \
    X(void, Py_DecRef, void *)

#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
PYTHON_FUNCTIONS(DECLARE)
static bool has_python;
static _Thread_local const char *current_place;
static _Thread_local bool is_from_library;

static void find_python(void) {
#define LOOK_UP(result, name, ...) (name = dlsym(RTLD_DEFAULT, #name)) &&
    has_python = PYTHON_FUNCTIONS(LOOK_UP) true;
}

/* PyOpenCL's own files, and the functions that it generates. */
static bool is_library(const char *file) {
    if (file[0] == '<') return strcmp(file, "<string>") != 0 && strcmp(file, "<stdin>") != 0 && file[1] != 'i';
    return strstr(file, "/pyopencl/") || strstr(file, "/pytools/");
}

static bool describe_frame(void *frame, char *place) {
    void *code = PyFrame_GetCode(frame), *name = PyObject_GetAttrString(code, "co_filename");
    void *bytes = name ? PyUnicode_EncodeFSDefault(name) : NULL;
    bool found = bytes && !is_library(PyBytes_AsString(bytes));
    if (found) snprintf(place, PLACE_BYTES, "%s:%d", PyBytes_AsString(bytes), PyFrame_GetLineNumber(frame));
    Py_DecRef(bytes);
    Py_DecRef(name);
    Py_DecRef(code);
    return found;
}

static void describe_python_caller(void *thread, char *place) {
    int state = PyGILState_Ensure();
    void *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    void *frame = PyThreadState_GetFrame(thread);
    while (frame && !describe_frame(frame, place)) {
        is_from_library = true;
        void *outer = PyFrame_GetBack(frame);
        Py_DecRef(frame);
        frame = outer;
    }
    Py_DecRef(frame);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(state);
}

/* The loader, and SYCL's run time above it. */
static bool is_runtime(const char *file) {
    return strstr(file, "libOpenCL") || strstr(file, "libur_") || strstr(file, "libsycl.");
}

static void describe_native_caller(char *place) {
    void *frames[NATIVE_FRAMES];
    Dl_info own, caller;
    int count = dladdr(&has_python, &own) ? backtrace(frames, NATIVE_FRAMES) : 0;
    for (int index = 0; index < count; index++) {
        struct link_map *object;
        if (!dladdr1(frames[index], &caller, (void **)&object, RTLD_DL_LINKMAP)) continue;
        if (caller.dli_fbase == own.dli_fbase || is_runtime(caller.dli_fname)) continue;
        const char *file = *object->l_name ? object->l_name : (const char *)getauxval(AT_EXECFN);
        snprintf(place, PLACE_BYTES, "%s+0x%lx", file, (uintptr_t)frames[index] - 1 - object->l_addr);
        return;
    }
}

/* No lock of the driver is held here, so waiting for the interpreter's is safe. */
void checker_enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_python);
    char place[PLACE_BYTES];
    place[0] = '\0';
    is_from_library = false;
    void *thread = has_python && Py_IsInitialized() ? PyGILState_GetThisThreadState() : NULL;
    if (thread)
        describe_python_caller(thread, place);
    else
        describe_native_caller(place);
    current_place = lasting_text(place);
}

void checker_enter_from_kernel(const Command *command) {
    is_from_library = false;
    current_place = command->place;
}

bool is_library_call(void) { return is_from_library; }

const char *host_place(void) { return current_place ? current_place : ""; }
