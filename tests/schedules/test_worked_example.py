"""The pass that docs/architecture.md shows how to add."""

import re
from pathlib import Path

import pytest
from harness.programs import load

from cruller.ir.ops import Op
from cruller.kernel.request import Machine, Request
from cruller.passes.runner import Runner
from cruller.targets.cpu import item
from cruller.targets.cpu.pipeline import PIPELINE
from cruller.targets.cpu.state import CpuKernel

PAGE = Path(__file__).parents[2] / "docs/architecture.md"


@pytest.mark.parametrize(("skipped", "left"), [((), Op.FADD), (("double-by-adding",), Op.FMUL)])
def test_it_works_where_the_page_puts_it(skipped, left):
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)), names)
    place = PIPELINE.index(item.scalarize) + 1
    source, signatures = load("kernel void k(global float *p) { p[get_global_id(0)] *= 2.0f; }")
    kernel = CpuKernel(Request(source, signatures["k"]), Machine("x86_64", frozenset()))
    passes = [*PIPELINE[:place], names["double_by_adding"], *PIPELINE[place:]]
    Runner(verifies=True, skipped=frozenset(skipped)).run(passes, kernel)
    assert {each.op for each in kernel.function.instructions(Op.FADD, Op.FMUL)} == {left}
