"""tools/measure_costs.py measures every cost, with loops that do what they claim. Nothing here depends on a time."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from cruller.records import asdict
from cruller.service.targets import host_target, read_target
from cruller.targets.cpu.processor import Processor
from cruller.targets.cpu.schedule.costs import MIB, Costs

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))
from cost_loops import COPIED_BYTES, Loops
from cost_timing import COPIES, SIZES, Copy, aligned_integers, measure, memory_costs
from measure_costs import as_python, lacking

TARGETS = ["x86_64", "x86_64 avx avx2 fma", "x86_64 avx avx2 fma avx512f avx512vl avx512bw avx512dq", "aarch64 neon"]
# What each step of these loops must be left with, on x86 and on ARM64.
INSTRUCTIONS = {
    "clock scalar_operation": (r"addq\t%", r"add\tx\d+, x\d+, x"),
    "scalar_division": ("divss", r"fdiv\ts"),
    "scalar_access scalar_load_latency": (r"movl.*\(", r"(ld|st)u?r\tw"),
    "vector_access vector_load_and_move": (r"mov(aps|dqa).*\(", r"(ld|st)u?r\tq"),
    "vector_operation float_latency": ("mulps", r"fmul\tv"),
    "vector_multiplication multiplication_latency": ("pmul", r"mul\tv"),
    "vector_division division_latency": ("divps", r"fdiv\tv"),
    "integer_latency": ("paddd", r"add\tv"),
    "gather gather_latency": (r"gather|mov(d|ss)\t\(", "ld1"),
    "atomic": ("lock", "stxr"),
    "unshared_atomic": (r"addl.*\(", r"str\tw"),
    "move_there_and_back": (r"movd\t%[er]", r"fmov\ts"),
    "plain_copy": (r"mov(aps|dqa).*\)$", r"st(u?r|p)\tq"),
    "streamed_copy": ("movnt", "stnp"),
}


def processor_of(target):
    return Processor(read_target(target)[1])


def test_every_cost_is_measured_and_printed_as_python():
    costs = measure(processor_of(host_target()), seconds=0, sizes=SIZES[:3]).costs
    assert set(costs) == set(Costs.__annotations__)
    pasted = eval("\n".join(as_python(Costs(**costs))), {"Costs": Costs, "MIB": MIB})
    assert asdict(pasted) == pytest.approx(costs, rel=0.01)


@pytest.mark.parametrize("target", TARGETS)
def test_every_loop_builds_and_keeps_its_steps(target):
    loops = Loops(processor_of(target))
    assert loops.library().startswith(b"\x7fELF")
    code = dict(re.findall(r"^time_(\w+):(.*?)^\.Lfunc_end", loops.assembly(), re.MULTILINE | re.DOTALL))
    is_x86 = loops.processor.is_x86
    patterns = {name: x86 if is_x86 else arm for names, (x86, arm) in INSTRUCTIONS.items() for name in names.split()}
    for name, steps in loops.steps.items():
        found = len(re.findall(patterns[name], code[name], re.MULTILINE))
        paired = len(re.findall(r"stp\tq", code[name]))  # two stores in one instruction
        assert found + paired >= steps, name


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_moves_its_bytes_and_no_more(name):
    source, target, beyond = parts = aligned_integers(3 * 5 * COPIED_BYTES).reshape(3, -1)
    source[:], target[:], beyond[:] = np.arange(source.size), -1, -1
    Loops(processor_of(host_target())).load()[name](parts.ctypes.data, 5, 2)
    assert (target == np.arange(source.size)).all() and (beyond == -1).all()


def test_the_levels_and_the_streamed_share_are_read_from_a_sweep():
    def copy(size):
        plain = 30 if size <= MIB else 14 if size <= 24 * MIB else 5
        return Copy(size, plain, streamed=15 if size == 4 * MIB else 8)  # with one stray win

    assert memory_costs([copy(size) for size in SIZES], processor_of("x86_64 cache_32")) == {
        "own_cache_bytes": MIB,
        "usual_cache_bytes": 24 * MIB,
        "last_cache_bytes_a_cycle": 14,
        "memory_bytes_a_cycle": 5,
        "streamed_share": 0.5,
    }


def test_code_for_another_architecture_is_not_run():
    other = "aarch64" if os.uname().machine == "x86_64" else "x86_64"
    assert lacking(read_target(other)[1]) == [other]
