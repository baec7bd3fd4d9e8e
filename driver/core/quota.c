#include "core/quota.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define HIERARCHIES "/sys/fs/cgroup"

int read_numbers(const char *folder, const char *name, uint64_t numbers[2]) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) return 0;
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    long values[2]; /* "max" and -1 both mean no limit, and neither counts as a number */
    int found = fscanf(file, "%ld %ld", &values[0], &values[1]), count = 0;
    fclose(file);
    for (; count < found && values[count] > 0; count++) numbers[count] = values[count];
    return count;
}

static uint64_t cpus_in(const char *group) {
    uint64_t time[3];
    if (read_numbers(group, "cpu.max", time) == 2 ||
        (read_numbers(group, "cpu.cfs_quota_us", time) && read_numbers(group, "cpu.cfs_period_us", time + 1)))
        return (time[0] + time[1] - 1) / time[1];
    return UINT64_MAX;
}

static uint64_t memory_in(const char *group) {
    uint64_t bytes[2];
    bool limited = read_numbers(group, "memory.max", bytes) || read_numbers(group, "memory.limit_in_bytes", bytes);
    return limited ? bytes[0] : UINT64_MAX;
}

/* Every ancestor's limit binds too. A container may see only its own group, mounted as the root. */
static uint64_t tightest(uint64_t (*limit_in)(const char *group)) {
    uint64_t least = UINT64_MAX;
    FILE *memberships = fopen("/proc/self/cgroup", "re");
    if (!memberships) return least;
    char line[PATH_MAX / 2], group[PATH_MAX];
    while (fgets(line, sizeof line, memberships)) { /* number:controllers:path */
        line[strcspn(line, "\n")] = 0;
        char *controllers = strchr(line, ':'), *path = controllers ? strchr(++controllers, ':') : NULL;
        if (!path) continue;
        *path++ = 0;
        for (char *end = strchr(path, 0); end; end = strrchr(path, '/')) {
            *end = 0;
            snprintf(group, sizeof group, HIERARCHIES "%s%s%s", *controllers ? "/" : "", controllers, path);
            uint64_t limit = limit_in(group);
            if (limit < least) least = limit;
        }
    }
    fclose(memberships);
    return least;
}

uint64_t quota_cpus(void) { return tightest(cpus_in); }

uint64_t quota_memory_bytes(void) { return tightest(memory_in); }
