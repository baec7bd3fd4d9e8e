"""The number of a loop's iterations, against running it."""

import random

import pytest

from cruller.analysis.evaluation import evaluate
from cruller.analysis.loops import Loops
from cruller.analysis.steps import iterations_of
from cruller.ir.parser import parse_module
from cruller.ir.types import I1, I32

LOOP = """define void @f(i32 %n) {{
entry:
  br label %loop
loop:
  %i = phi i32 [ {start}, %entry ], [ %next, %loop ]
  %next = add i32 %i, {step}
  %test = icmp {predicate} i32 {tested}, {bound}
  br i1 %test, {targets}
end:
  ret void
}}"""


def count_of(stays_if=True, **parts):
    targets = "label %loop, label %end" if stays_if else "label %end, label %loop"
    (loop,) = Loops(parse_module(LOOP.format(targets=targets, **parts)).function("f"))
    return iterations_of(loop)


@pytest.mark.parametrize("seed", range(40))
def test_a_counted_loop(seed):
    pick = random.Random(seed).choice
    start, step, tested, stays_if = pick(range(900, 1000)), pick([1, 3, -1, -4]), pick(["%i", "%next"]), pick([0, 1])
    towards = "l" if (step > 0) == stays_if else "g"
    predicate = pick([f"{pick('su')}{towards}{pick('te')}", "ne" if stays_if else "eq"])
    bound = start + step * pick(range(1, 50)) + (pick([0, 1]) if len(predicate) == 3 else 0)
    count = 1
    while evaluate(predicate, I32, I1, [start + step * (count - (tested == "%i")), bound]) == stays_if:
        count += 1
    assert count_of(stays_if, start=start, step=step, predicate=predicate, tested=tested, bound=bound) == count


@pytest.mark.parametrize("unknown", ["start", "step", "bound"])
def test_a_loop_whose_count_is_not_known(unknown):
    assert count_of(**{"start": 0, "step": 1, "bound": 9, unknown: "%n"}, predicate="slt", tested="%next") is None
