/* Limits that Linux control groups, of version 1 or 2, set on this process. Containers and batch systems use them. */
#pragma once

#include <stdint.h>

/* Each is UINT64_MAX where there is no limit. */
uint64_t quota_cpus(void); /* rounded up */
uint64_t quota_memory_bytes(void);

/* Reads up to two numbers from the start of a file, and returns how many it found. */
int read_numbers(const char *folder, const char *name, uint64_t numbers[2]);
