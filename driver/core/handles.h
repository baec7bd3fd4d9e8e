/* The addresses at which the driver has an object. What an application passes for a handle is looked up here before
 * anything is read through it. No function takes a lock. */
#pragma once

#include <stdbool.h>

/* No two objects may start closer together than this. */
enum { HANDLE_SPACING = 32 };

/* False for want of memory. */
bool handles_add(const void *address);
void handles_remove(const void *address);
bool handles_contain(const void *address);
