/* What loaders see: the dispatch table, and the few functions that they look up by name. */
#include "api/icd.h"

#include "api/entry.h"
#include "core/observers.h"
#include "core/sanitiser.h"
#include "timeline.h"

#define EXPORT __attribute__((visibility("default")))
#define ENTER(name)                \
    HIDE_FROM_SANITISER();         \
    if (checker) checker->enter(); \
    current_call = name

static cl_int refuse_foreign(void) { return refuse(CL_INVALID_OPERATION, "no device offers this function"); }

#include "dispatch.h"

void *const dispatch_table[] = {DISPATCH_SLOTS};

EXPORT cl_int clIcdGetPlatformIDsKHR(cl_uint capacity, cl_platform_id *platforms, cl_uint *count) {
    checker_start();
    return enter_clGetPlatformIDs(capacity, platforms, count);
}

EXPORT void *clGetExtensionFunctionAddress(const char *name) {
    static const struct {
        const char *name;
        void *address;
    } functions[] = {
        {"clIcdGetPlatformIDsKHR", clIcdGetPlatformIDsKHR},
        {"clGetPlatformInfo", enter_clGetPlatformInfo}, /* ocl-icd asks for it in this way */
        {"clCreateCommandQueueWithPropertiesKHR", enter_clCreateCommandQueueWithProperties},
        {"clCreateProgramWithILKHR", enter_clCreateProgramWithIL},
        {"clGetKernelSubGroupInfoKHR", enter_clGetKernelSubGroupInfoKHR},
        {"clGetKernelSuggestedLocalWorkSizeKHR", enter_clGetKernelSuggestedLocalWorkSize},
        {REREAD_FUNCTION, observers_reread_settings},
        {BATCH_FUNCTION, observers_close_batch},
        EXTENSION_FUNCTIONS,
    };
    for (size_t index = 0; name && index < COUNT(functions); index++)
        if (strcmp(functions[index].name, name) == 0) return functions[index].address;
    return NULL;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
    return IS_VALID(platform) ? clGetExtensionFunctionAddress(name) : NULL;
}
