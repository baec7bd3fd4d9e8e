#include "check/python.h"

#include <dlfcn.h>
#include <pthread.h>

static Python python;
static bool has_python;

static void find_python(void) {
#define LOOK_UP(result, name, ...) (python.name = dlsym(RTLD_DEFAULT, #name)) &&
    has_python = PYTHON_FUNCTIONS(LOOK_UP) true;
}

bool with_python(void (*function)(const Python *python, void *thread, void *argument), void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_python);
    void *thread = has_python && python.Py_IsInitialized() ? python.PyGILState_GetThisThreadState() : NULL;
    if (!thread) return false;
    int state = python.PyGILState_Ensure();
    void *type, *value, *traceback;
    python.PyErr_Fetch(&type, &value, &traceback);
    function(&python, thread, argument);
    python.PyErr_Restore(type, value, traceback);
    python.PyGILState_Release(state);
    return true;
}
