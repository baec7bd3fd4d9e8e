#include "devices/cpu/running.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static RunningSlot *slots;
static uint32_t process;

static void learn_process(void) { process = getpid(); }

static void map_slots(void) {
    const char *path = secure_getenv(RUNNING_SETTING);
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0) return;
    struct stat status;
    size_t bytes = RUNNING_SLOTS * sizeof *slots;
    bool is_ours = fstat(file, &status) == 0 && (size_t)status.st_size == bytes;
    void *address = is_ours ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    close(file);
    learn_process();
    pthread_atfork(NULL, NULL, learn_process);
    if (address != MAP_FAILED) slots = address;
}

RunningSlot *running_note(const char *kernel) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Thread_local unsigned own; /* a thread keeps to one slot, which so stays in its cache */
    pthread_once(&once, map_slots);
    for (unsigned tried = 0; slots && tried < RUNNING_SLOTS; tried++, own = (own + 1) % RUNNING_SLOTS) {
        RunningSlot *slot = &slots[own];
        if (!__atomic_compare_exchange_n(&slot->process, &(uint32_t){0}, process, false, __ATOMIC_ACQUIRE,
                                         __ATOMIC_RELAXED))
            continue;
        size_t length = strnlen(kernel, sizeof slot->name - 1);
        *(char *)mempcpy(slot->name, kernel, length) = '\0';
        return slot;
    }
    return NULL;
}

void running_clear(RunningSlot *slot) {
    if (slot) __atomic_store_n(&slot->process, 0, __ATOMIC_RELEASE);
}
