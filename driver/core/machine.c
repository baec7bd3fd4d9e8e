#include "core/machine.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/affinity.h"
#include "core/quota.h"
#include "core/vendor.h"

#define FIRST_CPU "/sys/devices/system/cpu/cpu0"
enum { MAX_THREADS = 1024, MAX_COMPILERS = 8, BYTES_FOR_A_COMPILER = 512 << 20 };

static Machine measured;

static uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

static uint32_t count_processors(void) {
    Affinity affinity = process_affinity();
    return smaller(smaller(CPU_COUNT_S(sizeof affinity, affinity.sets) ?: 1, quota_cpus()), MAX_THREADS);
}

static uint32_t count_threads(uint32_t processors) {
    const char *setting = getenv("CRULLER_THREADS");
    long wanted = setting ? strtol(setting, NULL, 10) : 0;
    return wanted > 0 ? smaller(wanted, MAX_THREADS) : processors;
}

/* Only the first processor's entry is read: the kernel takes long over the whole file on a large machine. */
static void read_model(Machine *machine) {
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[256], maker[16] = "";
    while (file && !(*machine->name && machine->megahertz) && fgets(line, sizeof line, file) && *line != '\n') {
        sscanf(line, "vendor_id : %15s", maker);
        sscanf(line, "CPU implementer : %15s", maker);
        sscanf(line, "model name : %127[^\n]", machine->name);
        sscanf(line, "cpu MHz : %u", &machine->megahertz);
    }
    if (file) fclose(file);
    machine->vendor_id = cpu_vendor_id(maker);
    for (char *end = strchr(machine->name, 0); end > machine->name && end[-1] == ' ';) *--end = 0;
}

static void read_caches(Machine *machine) {
    machine->cache_bytes = 1 << 20; /* what most have at least, for a system that hides /sys */
    machine->cache_line_bytes = 64;
    for (int index = 0;; index++) {
        char folder[64];
        uint64_t numbers[2];
        snprintf(folder, sizeof folder, FIRST_CPU "/cache/index%d", index);
        if (!read_numbers(folder, "size", numbers)) return;
        machine->cache_bytes = numbers[0] << 10;
        if (read_numbers(folder, "coherency_line_size", numbers)) machine->cache_line_bytes = numbers[0];
    }
}

static void measure(void) {
    measured.processors = count_processors();
    measured.threads = count_threads(measured.processors);
    measured.memory_bytes = smaller((uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), quota_memory_bytes());
    measured.compilers =
        smaller(smaller(measured.processors, MAX_COMPILERS), measured.memory_bytes / BYTES_FOR_A_COMPILER ?: 1);
    read_caches(&measured);
    read_model(&measured);
    uint64_t kilohertz[2];
    if (read_numbers(FIRST_CPU, "cpufreq/cpuinfo_max_freq", kilohertz)) measured.megahertz = kilohertz[0] / 1000;
    struct utsname system;
    if (!*measured.name && uname(&system) == 0) snprintf(measured.name, sizeof measured.name, "%s CPU", system.machine);
}

const Machine *machine(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure);
    return &measured;
}
