"""Loops around atomics that wait for nobody stay in vectors. The kernel tests run those that do wait."""

import pytest

from cruller.frontend.program import load
from cruller.targets.cpu.pipeline import plan_kernel
from cruller.targets.cpu.processor import Processor
from cruller.targets.request import Machine, Request

LOOPS = {
    "int seen = *p, old; do seen = atomic_cmpxchg(p, old = seen, seen * 3 + id); while (seen != old);": False,
    "float x; do x = as_float(*p); while (atomic_cmpxchg(p, as_int(x), as_int(x + id)) != as_int(x));": False,
    "int seen = *p; while (!atomic_compare_exchange_weak((global atomic_int *)p, &seen, seen * id)) {}": False,
    "for (int i = 0; i < id; i++) { int v; do v = *p; while (atomic_cmpxchg(p, v, v * i) != v); }": False,
    "for (int job; (job = atomic_inc(p)) < 99;) out[job] = id;": False,
    "for (int i = 0; i < id; i++) if (out[i]) out[atomic_inc(p)] = i;": False,
    "for (int slot = id; atomic_cmpxchg(p + slot, 0, id); slot++) {}": False,
    "while (atomic_inc(p)) {}": True,
    "int free = 0; while (!atomic_compare_exchange_weak((global atomic_int *)p, &free, 1)) free = 0;": True,
    "while (*p != id) {}": True,
}


@pytest.mark.parametrize(("loop", "waits"), LOOPS.items())
def test_whether_a_loop_may_wait(loop, waits):
    text = f"kernel void k(global volatile int *p, global int *out) {{ int id = get_global_id(0); {loop} }}"
    source, signatures = load(text, "-cl-std=CL2.0")
    plan = plan_kernel(source, Request(signatures["k"]), Processor(Machine("x86_64", frozenset())))
    assert (plan.layout.width == 1) == waits
