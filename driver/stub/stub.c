/* Lies among PyOpenCL's libraries, where its loader looks unasked, and hands that loader the real driver.
 * That loader also reads the vendors folder and OCL_ICD_FILENAMES, and would list a driver found there twice. */
#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

enum { PLATFORM_NOT_FOUND = -1001 };

/* The loader opens all its drivers before it asks any. So one that is named and not open, such as a registration that
 * an uninstall left behind, will not be listed. */
static bool is_open_as(const char *name, void *driver) {
    void *library = *name ? dlopen(name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library) dlclose(library);
    return library == driver;
}

static bool is_in_file(const char *folder, const char *name, void *driver) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return false;
    bool has_line = fgets(path, sizeof path, file);
    fclose(file);
    path[strcspn(path, "\n")] = 0;
    return has_line && is_open_as(path, driver);
}

static bool is_in_vendors(void *driver) {
    const char *folder = getenv("OCL_ICD_VENDORS");
    if (!folder || !*folder) folder = getenv("OPENCL_VENDOR_PATH");
    if (!folder || !*folder) folder = "/etc/OpenCL/vendors";
    DIR *files = opendir(folder);
    if (!files) return false;
    bool is_there = false;
    for (struct dirent *file; !is_there && (file = readdir(files));)
        is_there = fnmatch("*.icd", file->d_name, 0) == 0 && is_in_file(folder, file->d_name, driver);
    closedir(files);
    return is_there;
}

static bool is_in_filenames(void *driver) {
    for (const char *names = getenv("OCL_ICD_FILENAMES") ?: ""; *names; names += *names == ':') {
        char name[PATH_MAX];
        int length = strcspn(names, ":");
        snprintf(name, sizeof name, "%.*s", length, names);
        if (is_open_as(name, driver)) return true;
        names += length;
    }
    return false;
}

/* Any installation's driver counts: they all have one soname. */
static bool is_listed_already(void) {
    void *driver = dlopen(DRIVER_SONAME, RTLD_LAZY | RTLD_NOLOAD);
    if (!driver) return false;
    bool is_listed = is_in_vendors(driver) || is_in_filenames(driver);
    dlclose(driver);
    return is_listed;
}

static void *driver_symbol(const char *name) {
    static void *driver; /* the loader asks from one thread */
    if (!driver && !is_listed_already()) driver = dlopen(DRIVER_PATH, RTLD_NOW | RTLD_LOCAL);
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
