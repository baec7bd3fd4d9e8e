/* Lies among PyOpenCL's libraries, where its loader looks unasked, and hands that loader the real driver.
 * That loader also reads the vendors folder, and would list a driver found in both places twice. */
#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

enum { PLATFORM_NOT_FOUND = -1001 };

static bool is_registered(void) {
    const char *folder = getenv("OCL_ICD_VENDORS");
    if (!folder || !*folder) folder = getenv("OPENCL_VENDOR_PATH");
    if (!folder || !*folder) folder = "/etc/OpenCL/vendors";

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/cruller.icd", folder);
    FILE *file = fopen(path, "re");
    if (!file) return false;
    bool named = fgets(path, sizeof path, file);
    fclose(file);
    path[strcspn(path, "\n")] = 0;
    /* A registration that an uninstall left behind must not hide this copy. */
    return named && access(path, R_OK) == 0;
}

static void *driver_symbol(const char *name) {
    void *driver = is_registered() ? NULL : dlopen(DRIVER_PATH, RTLD_NOW | RTLD_LOCAL);
    return driver ? dlsym(driver, name) : NULL;
}

EXPORT int32_t clIcdGetPlatformIDsKHR(uint32_t capacity, void **platforms, uint32_t *count) {
    __typeof__(clIcdGetPlatformIDsKHR) *real = driver_symbol("clIcdGetPlatformIDsKHR");
    if (real) return real(capacity, platforms, count);
    if (count) *count = 0;
    return PLATFORM_NOT_FOUND;
}

EXPORT void *clGetExtensionFunctionAddress(const char *name) {
    __typeof__(clGetExtensionFunctionAddress) *real = driver_symbol("clGetExtensionFunctionAddress");
    return real ? real(name) : NULL;
}
