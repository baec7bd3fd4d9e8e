#include "check/pools.h"

#include "check/python.h"

enum { PY_FILE_INPUT = 257 };

static const char script[] = "import sys\n"
                             "pool = sys.modules['pyopencl._cl'].MemoryPool\n"
                             "import ctypes, functools\n"
                             "tell = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)(address)\n"
                             "def watched(allocate):\n"
                             "    def call(self, size, *others, **named):\n"
                             "        buffer = allocate(self, size, *others, **named)\n"
                             "        if buffer is not None and size: tell(buffer.int_ptr, size)\n"
                             "        return buffer\n"
                             "    call.__code__ = call.__code__.replace(co_filename='<pool>')\n"
                             "    return functools.wraps(allocate)(call)\n"
                             "pool.allocate = pool.__call__ = watched(pool.allocate)\n";

static void run_script(const Python *python, void *thread, void *lease) {
    static bool is_done;
    void *names = is_done ? NULL : python->Py_BuildValue("{sK}", "address", (unsigned long long)lease);
    void *result = names ? python->PyRun_StringFlags(script, PY_FILE_INPUT, names, names, NULL) : NULL;
    is_done |= result != NULL;
    python->Py_DecRef(result);
    python->Py_DecRef(names);
}

void watch_pools(void (*lease)(cl_mem memory, size_t size)) { with_python(run_script, lease); }
