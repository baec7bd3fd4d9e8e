/* Lets the driver link until the CPU backend and its feature detection exist. */
#include "core/device.h"

__attribute__((weak)) const Backend cpu_backend;
__attribute__((weak)) const char *cpu_target(void) { return "x86_64"; }
__attribute__((weak)) bool cpu_has(const char *feature) { return false; }
