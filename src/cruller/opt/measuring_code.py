"""The code that a program gets for its counters and records, in C or in OpenCL C."""

from collections.abc import Sequence
from itertools import accumulate
from string import Template

from cruller.opencl.results import RESULT_PREFIX, RESULTS_SETTING, ResultKind

# Low priorities make the constructors the program's first, and the destructors its last.
C_WRITER = Template(r"""
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int file = -1;
static struct stat identity;

/* The program may close any descriptor, and then get its number for a file of its own. */
static int has_own_file(void) {
    struct stat now;
    return !fstat(file, &now) && now.st_dev == identity.st_dev && now.st_ino == identity.st_ino;
}

static void open_own_file(void) {
    char path[PATH_MAX], *folder = getenv("$setting");
    int opened = -1;
    if (has_own_file()) close(file);
    if (folder && snprintf(path, sizeof path, "%s/program-%d", folder, getpid()) < sizeof path)
        opened = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fstat(opened, &identity))
        dprintf(2, "cruller: counters and records need `cruller run --load ... --passes ...`\n");
    file = opened;
}

void hand_back(const char *format, ...) {
    int programs_error = errno;
    va_list values;
    va_start(values, format);
    if (file >= 0 && !has_own_file()) open_own_file();
    if (file >= 0) vdprintf(file, format, values);
    va_end(values);
    errno = programs_error;
}

__attribute__((constructor(101))) static void start(void) {
    open_own_file();
    pthread_atfork(NULL, NULL, open_own_file);
}

__attribute__((destructor(101))) static void end(void) { hand_back("[$end]\n"); }
""").substitute(setting=RESULTS_SETTING, end=ResultKind.END.value)

_C_COUNTERS = Template(r"""
#include <pthread.h>
#include <string.h>

static long counts[$count];
static int has_begun;
static const char labels[] = "$labels";
static const int starts[] = {$starts};
void print_counter(const char *label, long amount) __asm__("$writer");

void add(int index, long amount) {
    if (!__atomic_load_n(&has_begun, __ATOMIC_RELAXED) && !__atomic_exchange_n(&has_begun, 1, __ATOMIC_RELAXED))
        print_counter("$pending", 1);
    __atomic_fetch_add(&counts[index], amount, __ATOMIC_RELAXED);
}

static void forget_parents(void) {
    memset(counts, 0, sizeof counts);
    has_begun = 0;
}

__attribute__((constructor(102))) static void start(void) { pthread_atfork(NULL, NULL, forget_parents); }

__attribute__((destructor(102))) static void end(void) {
    for (int index = 0; index < $count; index++)
        if (counts[index]) print_counter(labels + starts[index], counts[index]);
    if (has_begun) print_counter("$pending", -1);
}
""")

# A launch's first item adds the number of its items to `unfinished`, and each takes one away. So the last of all leaves
# zero, even among launches that overlap. One that leaves zero too early only prints a part of the counts.
_KERNEL_COUNTERS = Template(r"""
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
global long counts[$count], unfinished, has_begun;
constant char labels[] = "$labels";
constant int starts[] = {$starts};

void add(int index, long amount) { atom_add(&counts[index], amount); }

void start_item(void) {
    if (!get_local_linear_id() && !atom_xchg(&has_begun, 1)) printf("$prefix[$pending,1]\n");
}

void finish_item(void) {
    long items = get_global_size(0) * get_global_size(1) * get_global_size(2);
    long change = get_global_linear_id() ? -1 : items - 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atom_add(&unfinished, change) + change) return;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    for (int index = 0; index < $count; index++) {
        long amount = atom_xchg(&counts[index], 0);
        if (amount) printf("$prefix[%s,%ld]\n", labels + starts[index], amount);
    }
    if (atom_xchg(&has_begun, 0)) printf("$prefix[$pending,-1]\n");
}
""")


def counters_source(labels: Sequence[str], c_writer: str) -> str:
    """For kernels unless `c_writer` names the function that prints a label and its amount."""
    return (_C_COUNTERS if c_writer else _KERNEL_COUNTERS).substitute(
        count=len(labels),
        labels="".join(f"\\{byte:03o}" for label in labels for byte in (*label.encode(), 0)),
        starts=",".join(map(str, accumulate((len(label.encode()) + 1 for label in labels), initial=0))),
        writer=c_writer,
        prefix=RESULT_PREFIX,
        pending=ResultKind.PENDING.value,
    )
