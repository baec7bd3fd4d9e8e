/* The C interface of a Python that runs in the process. */
#pragma once

#include <stdbool.h>

#define PYTHON_FUNCTIONS(X)                                                 \
    X(int, Py_IsInitialized, void)                                          \
    X(void *, PyGILState_GetThisThreadState, void)                          \
    X(int, PyGILState_Ensure, void)                                         \
    X(void, PyGILState_Release, int)                                        \
    X(void, PyErr_Fetch, void **, void **, void **)                         \
    X(void, PyErr_Restore, void *, void *, void *)                          \
    X(void *, PyThreadState_GetFrame, void *)                               \
    X(void *, PyFrame_GetBack, void *)                                      \
    X(void *, PyFrame_GetCode, void *)                                      \
    X(int, PyFrame_GetLineNumber, void *)                                   \
    X(void *, PyObject_GetAttrString, void *, const char *)                 \
    X(void *, PyUnicode_EncodeFSDefault, void *)                            \
    X(const char *, PyBytes_AsString, void *)                               \
    X(void *, Py_BuildValue, const char *, ...)                             \
    X(void *, PyRun_StringFlags, const char *, int, void *, void *, void *) \
    X(void, Py_DecRef, void *)

#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
typedef struct {
    PYTHON_FUNCTIONS(DECLARE)
} Python;
#undef DECLARE

/* Calls the function with the interpreter's lock, if this is one of its threads. Any exception is dropped. */
bool with_python(void (*function)(const Python *python, void *thread, void *argument), void *argument);
