/* Where the application calls from. An interpreter is asked through its C interface, if the process has one. */
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

#include "check/hooks.h"
#include "check/journal.h"
#include "check/python.h"

enum { PLACE_BYTES = 1024, NATIVE_FRAMES = 32 };

static _Thread_local const char *current_place;
static _Thread_local Caller caller;

/* The functions that PyOpenCL generates, and the two files that only wrap OpenCL's calls, are bindings. */
static Caller caller_in(const char *file) {
    if (file[0] == '<')
        return strcmp(file, "<string>") && strcmp(file, "<stdin>") && file[1] != 'i' ? CALLER_BINDING : CALLER_USER;
    if (strstr(file, "/pytools/") || strstr(file, "/pyopencl/_")) return CALLER_BINDING;
    return strstr(file, "/pyopencl/") ? CALLER_LIBRARY : CALLER_USER;
}

static bool describe_frame(const Python *python, void *frame, char *place) {
    void *code = python->PyFrame_GetCode(frame), *name = python->PyObject_GetAttrString(code, "co_filename");
    void *bytes = name ? python->PyUnicode_EncodeFSDefault(name) : NULL;
    Caller own = bytes ? caller_in(python->PyBytes_AsString(bytes)) : CALLER_BINDING;
    if (own == CALLER_USER)
        snprintf(place, PLACE_BYTES, "%s:%d", python->PyBytes_AsString(bytes), python->PyFrame_GetLineNumber(frame));
    caller = MAX(caller, own);
    python->Py_DecRef(bytes);
    python->Py_DecRef(name);
    python->Py_DecRef(code);
    return own == CALLER_USER;
}

static void describe_python_caller(const Python *python, void *thread, void *place) {
    void *frame = python->PyThreadState_GetFrame(thread);
    while (frame && !describe_frame(python, frame, place)) {
        void *outer = python->PyFrame_GetBack(frame);
        python->Py_DecRef(frame);
        frame = outer;
    }
    python->Py_DecRef(frame);
}

/* The loader, and SYCL's run time above it. */
static bool is_runtime(const char *file) {
    return strstr(file, "libOpenCL") || strstr(file, "libur_") || strstr(file, "libsycl.");
}

static void describe_native_caller(char *place) {
    void *frames[NATIVE_FRAMES];
    Dl_info own, other;
    int count = dladdr(checker, &own) ? backtrace(frames, NATIVE_FRAMES) : 0;
    for (int index = 0; index < count; index++) {
        struct link_map *object;
        if (!dladdr1(frames[index], &other, (void **)&object, RTLD_DL_LINKMAP)) continue;
        if (other.dli_fbase == own.dli_fbase || is_runtime(other.dli_fname)) continue;
        const char *file = *object->l_name ? object->l_name : (const char *)getauxval(AT_EXECFN);
        snprintf(place, PLACE_BYTES, "%s+0x%lx", file, (uintptr_t)frames[index] - 1 - object->l_addr);
        return;
    }
}

/* No lock of the driver is held here, so waiting for the interpreter's is safe. */
void checker_enter(void) {
    if (!is_checking()) return;
    char place[PLACE_BYTES];
    place[0] = '\0';
    caller = CALLER_USER;
    if (!with_python(describe_python_caller, place)) describe_native_caller(place);
    current_place = lasting_text(place);
}

void host_place_set(const char *place) {
    caller = CALLER_USER;
    current_place = place;
}

Caller host_caller(void) { return caller; }

const char *host_place(void) { return current_place ? current_place : ""; }
