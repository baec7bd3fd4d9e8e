"""What is found out about a kernel before it is compiled. The kernel tests run those that wait."""

import pytest
from harness.programs import load

from cruller.kernel.request import Machine, Request
from cruller.kernel.sharing import Sharing, find_sharing
from cruller.opencl.abi import CodeFlag
from cruller.passes.runner import Runner
from cruller.service.targets import read_target
from cruller.targets.cpu import plan_kernel

KERNEL = """typedef struct { global int *pointer; } Holder;
int take(global int *p) { return atomic_xchg(p, 1); }
kernel void k(global volatile int *p, global int *out, global const int *keys, Holder holder, int n, image2d_t image) {
    local int shared[64];
    volatile local int *seen_by_all = shared;
    int id = get_global_id(0);
    global atomic_int *atomic = (global atomic_int *)p;
    %s
}"""
ENDING = [
    "int seen = *p, old; do seen = atomic_cmpxchg(p, old = seen, seen * 3 + id); while (seen != old);",
    "float x; do x = as_float(*p); while (atomic_cmpxchg(p, as_int(x), as_int(x + id)) != as_int(x));",
    "float x, y = 0; do x = y; while ((y = as_float(atomic_cmpxchg(p, as_int(x), as_int(x + 1)))) != x);",
    "union { int i; float f; } a, b; do { a.i = out[keys[id]]; b.f = exp(a.f); }"
    " while (atomic_cmpxchg(out + keys[id], a.i, b.i) != a.i);",
    "int seen = *p; while (!atomic_compare_exchange_weak(atomic, &seen, seen * id)) {}",
    "int seen = *p; while (seen > id && !atomic_compare_exchange_weak(atomic, &seen, id)) {}",
    "for (int done = 0; !done;) { int v = *p; if (atomic_cmpxchg(p, v, v + id) == v) done = 1; }",
    "for (int i = 0; i < id; i++) { int v; do v = *p; while (atomic_cmpxchg(p, v, v * i) != v); }",
    "int v; do v = *seen_by_all; while (atomic_cmpxchg(shared, v, v + id) != v);",
    "int v = *shared, old = atomic_cmpxchg(shared, v, v + id);"
    " if (old != v) do v = old; while ((old = atomic_cmpxchg(shared, v, v + id)) != v);",
    "for (int job; (job = atomic_inc(p)) < 99;) out[job] = id;",
    "for (int job = atomic_sub(p, 4); job >= n; job = atomic_sub(p, 4)) out[job] = id;",
    "for (int i = 0; i < id; i++) if (out[i]) out[atomic_inc(p)] = i;",
    "for (int j = keys[id]; j < keys[id + 1]; j++) if (!atomic_xchg(p + keys[j], 1)) out[atomic_inc(p)] = j;",
    "for (int j = id; j < *keys; j += n) out[atomic_inc(p)] = j;",
    "for (int slot = id; atomic_cmpxchg(p + slot, 0, id); slot++) {}",
    "for (int i = 0; i < n && !*p; i++) out[id] += keys[i];",
    "volatile int count = 0; while (count < n) count++;",
]
WAITING = [
    "while (atomic_inc(p)) {}",
    "while (*p != id) {}",
    "while (take(out + keys[id])) {}",
    "while (atomic_dec(p) <= 0) atomic_inc(p);",
    "while (atomic_add(p, n) < 5) {}",
    "while (atomic_inc(p) < 5) atomic_dec(p);",
    "int free = 0; while (!atomic_compare_exchange_weak(atomic, &free, 1)) free = 0;",
    "int v; do v = *p; while (atomic_cmpxchg(p, v, v | 1) != v || v & 1);",
    "int v; do v = *p & ~1; while (atomic_cmpxchg(p, v, v | 1) != v);",
    "int v = *p; while (atomic_cmpxchg(p, v, id) != v) {}",
    "int v = 0, old; while ((old = atomic_cmpxchg(p, v, id)) != v) v = old < 0 ? 0 : old;",
    "int v; do v = p[1]; while (atomic_cmpxchg(p, v, id) != v);",
    "for (uchar slot = 0; atomic_xchg(p + slot, 1); slot++) {}",
    "for (int slot = 0; atomic_xchg(p + slot, 1); slot = (slot + 1) & 7) {}",
    "for (int tries = 0; tries < n && !*p; tries++) {}",
    "for (int j = 0; j < n;) if (!atomic_xchg(p + j, 1)) j++;",
    "while (!*out) mem_fence(CLK_GLOBAL_MEM_FENCE);",
    "int got[4] = {0}; while (!got[n]) got[id & 3] = *p;",
    "while (!keys[id]) out[id] = *p;",
    "do { if (!get_local_id(0)) *shared = *p; barrier(CLK_LOCAL_MEM_FENCE); } while (!*shared);",
    'while (!*out) __asm__ volatile("" ::: "memory");',
    "while (!*p) if (atomic_inc(out) > 2000000000) break;",
    "do { while (take(out)) {} id = keys[1]; atomic_xchg(out, 0); } while (!id);",
    "while (!sub_group_any(*p)) {}",
    "if (id & 1) goto second; first: if (*p) return; second: if (p[1]) return; goto first;",
]


def planned(body):
    source, signatures = load(KERNEL % body, "-cl-std=CL2.0")
    return plan_kernel(Request(source, signatures["k"]), Machine("x86_64", frozenset()), Runner(verifies=True))


def facts_of(body):
    source, signatures = load(KERNEL % body, "-cl-std=CL2.0")
    return find_sharing(source.module(["k"]).function("k"), signatures["k"])


@pytest.mark.parametrize("loop", ENDING)
def test_a_loop_that_ends_by_itself_stays_in_vectors(loop):
    kernel = planned(loop)
    assert not kernel.facts.sharing.may_wait
    assert kernel.schedule.width == 4


@pytest.mark.parametrize("loop", WAITING)
def test_a_loop_that_may_wait(loop):
    assert facts_of(loop).may_wait


@pytest.mark.parametrize(
    "body",
    [
        "for (;;) { if (!get_local_id(0)) *shared = atomic_inc(p); barrier(CLK_LOCAL_MEM_FENCE);"
        " if (*shared >= n) break; out[*shared * 64 + id] = 1; barrier(CLK_LOCAL_MEM_FENCE); }",
        "for (int job; (job = sub_group_broadcast(get_sub_group_local_id() ? 0 : atomic_inc(p), 0)) < n;) out[job]++;",
        "for (int slot = id; atomic_cmpxchg(p + slot, 0, id); slot = (slot + 1) & n) {}",
        "for (int job; (job = atomic_add(p, n)) < 99;) out[job] = id;",
    ],
)
def test_a_loop_that_takes_work_stays_in_vectors_without_a_proof(body):
    kernel = planned(body)
    assert kernel.facts.sharing.may_wait
    assert kernel.schedule.width > 1 and all(kernel.schedule.tiles)


@pytest.mark.parametrize(
    ("body", "relies"),
    [
        ("seen_by_all[id] += seen_by_all[id + 1];", True),
        ("shared[id] = seen_by_all[id + 1];", True),
        ("seen_by_all[id] = id; out[id] = shared[id + 1];", True),
        ("seen_by_all[id] = id; barrier(CLK_LOCAL_MEM_FENCE); out[id] = seen_by_all[id + 1];", False),
        ("atomic_add(seen_by_all, seen_by_all[1]);", True),
        ("atomic_cmpxchg(seen_by_all, *seen_by_all, id);", False),
        ("p[id] += p[id + 1];", False),
    ],
)
def test_whether_a_kernel_relies_on_lock_step(body, relies):
    assert facts_of(body).relies_on_lock_step == relies


@pytest.mark.parametrize(
    ("body", "can_be_apart"),
    [
        ("holder.pointer[id] = 1;", False),
        ("**(global int *global *)out = 1;", False),
        ("*(global int *)*(global ulong *)keys = 1;", False),
        ("((global char *)0)[*(global ulong *)keys] = 1;", False),
        ("*(global int *)0x1000 = 1;", False),
        ("vstore4((int4)1, id, holder.pointer);", False),
        ("atomic_fetch_add_explicit(atomic, 1, memory_order_relaxed, memory_scope_all_svm_devices);", False),
        ("atomic_fetch_add_explicit(atomic, 1, memory_order_relaxed, memory_scope_device);", True),
        ("Holder own = {out}, *through = &own; through->pointer[id] = read_imagei(image, (int2)id).x + *p;", True),
        ("out[id] = holder.pointer != 0;", True),
    ],
)
def test_whether_buffers_can_be_apart(body, can_be_apart):
    sharing = facts_of(body)
    assert (sharing.signals_host or sharing.follows_untraced_pointers) != can_be_apart


def test_an_ordinary_kernel_has_no_facts():
    assert facts_of("atomic_add(out + keys[id], 1);") == Sharing()


@pytest.mark.parametrize(
    ("body", "can_see_groups"),
    [
        ("out[id] = get_global_size(0) + atomic_inc(p);", False),
        ("out[id] = get_local_size(0);", True),
        ("barrier(CLK_GLOBAL_MEM_FENCE);", True),
        ("while (*p) {}", True),
        ("atomic_fetch_add_explicit(atomic, 1, memory_order_relaxed, memory_scope_work_group);", True),
    ],
)
@pytest.mark.parametrize("attribute", ["", "__attribute__((reqd_work_group_size(8, 1, 1)))"])
def test_both_targets_agree_on_whether_a_kernel_can_see_its_groups(body, can_see_groups, attribute):
    text = f"""kernel {attribute} void k(global volatile int *p, global int *out, global atomic_int *atomic) {{
        int id = get_global_id(0); {body}
    }}"""
    source, signatures = load(text, "-cl-std=CL2.0")
    for target, machine in map(read_target, ["x86_64", "cuda"]):
        kernel = target.lower_kernel(Request(source, signatures["k"]), machine, Runner(verifies=True))
        assert bool(kernel.info.flags & CodeFlag.GROUPLESS) != can_see_groups


def test_which_buffers_are_read_and_written():
    uses = planned("out[id] = keys[id]; p[id] += 1;").uses
    assert (uses.unread, uses.unwritten) == ({1, 6}, {2, 5, 6})  # 6 is the pointer in the struct


@pytest.mark.parametrize(
    ("body", "may_wait"),
    [
        ("while (read_pipe(from, &x)) {}", True),
        ("while (write_pipe(to, &x)) {}", True),
        ("while (!get_pipe_num_packets(from)) {}", True),
        ("if (!read_pipe(from, &x)) write_pipe(to, &x);", False),
    ],
)
def test_an_item_may_wait_on_a_pipe(body, may_wait):
    text = f"kernel void k(read_only pipe int from, write_only pipe int to) {{ int x = 0; {body} }}"
    source, signatures = load(text, "-cl-std=CL2.0")
    sharing = find_sharing(source.module(["k"]).function("k"), signatures["k"])
    may_lock = may_wait and "num_packets" not in body  # reading and writing also change what is polled
    assert sharing == Sharing(True, may_wait, spins=may_wait, waits_for_groups=may_wait, may_lock=may_lock)
