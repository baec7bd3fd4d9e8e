/* The least that a loader lists as another vendor's platform. Its one device is of the type DEVICE_TYPE. */
#include <stdint.h>
#include <string.h>

enum { PLATFORM_EXTENSIONS = 0x904, DEVICE_NOT_FOUND = -1, DISPATCH_SLOTS = 256 };

static int platform_info(void *platform, unsigned name, size_t capacity, void *value, size_t *size) {
    const char *text = name == PLATFORM_EXTENSIONS ? "cl_khr_icd" : "Other";
    if (value) strncpy(value, text, capacity);
    if (size) *size = strlen(text) + 1;
    return 0;
}

static int device_ids(void *platform, uint64_t type, unsigned capacity, void **devices, unsigned *count) {
    if (!(type & DEVICE_TYPE)) return DEVICE_NOT_FOUND;
    if (devices) *devices = platform;
    if (count) *count = 1;
    return 0;
}

static void *dispatch[DISPATCH_SLOTS] = {NULL, platform_info, device_ids}, *object = dispatch;

int clIcdGetPlatformIDsKHR(unsigned capacity, void **platforms, unsigned *count) {
    if (platforms) *platforms = &object;
    if (count) *count = 1;
    return 0;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clGetPlatformInfo") == 0) return platform_info;
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? clIcdGetPlatformIDsKHR : NULL;
}
