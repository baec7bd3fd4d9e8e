"""A pass that makes the program count its loads and stores by source line.

A C program prints the counts when it exits, and a kernel at the end of each launch:

    cruller opt program.c --load count_accesses.py --passes sroa,count-accesses -o program.o
    cruller run --load count_accesses.py --passes count-accesses -- python application.py
"""

from cruller.opt import VOID, Builder, Module, Op, helper, module_pass, report

HELPERS = """
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
global ulong counts[COUNTERS], finished;

void count(int index) { atom_inc(&counts[index]); }
ulong take(int index) { return atom_xchg(&counts[index], 0); }

bool is_last_to_finish(void) {
    ulong items = get_global_size(0) * get_global_size(1) * get_global_size(2);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    return atom_inc(&finished) == items - 1 && atom_xchg(&finished, 0);
}
#else
unsigned long counts[COUNTERS];
void print_counts(void);

void count(int index) { __atomic_fetch_add(&counts[index], 1, __ATOMIC_RELAXED); }
unsigned long take(int index) { return counts[index]; }

__attribute__((destructor)) void at_exit(void) { print_counts(); }
#endif
"""


@module_pass
def count_accesses(module: Module) -> None:
    """Count loads and stores by source line as the program runs."""
    accesses = [(access, place) for access in module.instructions(Op.LOAD, Op.STORE) if (place := access.position)]
    lines = sorted({(place.file, place.line) for _, place in accesses})
    if not lines:
        return
    first_counter = {line: 2 * index for index, line in enumerate(lines)}
    source = HELPERS.replace("COUNTERS", str(2 * len(lines)))
    count, take = helper(module, source, "count"), helper(module, source, "take")

    for access, place in accesses:
        Builder.before(access).call(count, first_counter[place.file, place.line] + (access.op is Op.STORE))

    print_counts = module.define("print_counts", VOID, [])
    build = Builder(print_counts.entry)
    for (file, line), counter in first_counter.items():
        loads, stores = build.call(take, counter), build.call(take, counter + 1)
        with build.if_then(build.compare("ne", build.or_(loads, stores), 0)):
            report(build, "%s:%d: %lu loads, %lu stores\n", file, line, loads, stores)
    build.ret()

    for end in module.instructions(Op.RET):
        if end.function.is_kernel:
            build = Builder.before(end)
            with build.if_then(build.call(helper(module, source, "is_last_to_finish"))):
                build.call(print_counts)
