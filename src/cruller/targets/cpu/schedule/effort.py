"""What the driver needs to decide when better code is worth making: about how long that would take."""

from cruller.analysis.loops import Loop, Loops
from cruller.analysis.steps import step_of
from cruller.ir.constants import Integer
from cruller.ir.ops import Op
from cruller.ir.values import Function, Instruction, Module
from cruller.passes.forms import Form
from cruller.passes.lower import calls
from cruller.passes.runner import as_pass
from cruller.targets.cpu.state import CpuKernel, Effort

# Nanoseconds, fitted to the kernels of public benchmarks on a slow processor. They need only be right within a factor
# of two or three.
_LEAST_TIME = 25_000_000
_WARM_TIME = 150_000  # for each instruction of the kernel, after inlining
_WARM_TIME_WITH_BARRIERS = 500_000
_HOT_TIME = 100_000  # for each instruction that is emitted
_HOT_OVER_WARM = 2.5
_SHORT_RUN = 100_000  # instructions, which take well under a millisecond


@as_pass(requires=Form.LINKED, when=lambda kernel: kernel.is_quick)
def estimate_effort(kernel: CpuKernel) -> bool:
    size = calls.inlined_sizes(kernel.module, calls.USUAL_BUDGET)[0][kernel.function]
    kernel.effort = Effort(size, _loops_may_be_long(kernel.module, kernel.function))
    return False


def next_build_time(kernel: CpuKernel) -> int:
    """Once its code is emitted: for a warm variant after quick code, and else for a hot one."""
    if kernel.is_quick:
        each = _WARM_TIME_WITH_BARRIERS if kernel.facts.has_barriers else _WARM_TIME
        return _LEAST_TIME + each * kernel.effort.instructions
    own = _LEAST_TIME + _HOT_TIME * sum(len(block.contents()) for block in kernel.function.blocks)
    return own if kernel.is_hot else int(own * _HOT_OVER_WARM)


def _loops_may_be_long(module: Module, root: Function) -> bool:
    """Going by how often each function may be run, and each of its loops."""
    runs, total = {root: 1.0}, 0.0
    for function in reversed(calls.callees_first(module)):
        loops = Loops(function)
        if not loops.is_reducible:
            return True
        counts: dict[Loop | None, float] = {None: runs.get(function, 0)}
        for loop in loops:
            counts[loop] = counts[loop.parent] * _iterations(loop)
        for block in function.blocks:
            count, contents = counts[loops.innermost.get(block)], block.contents()
            total += count * len(contents) if block in loops.innermost else 0
            for callee in (each.callee for each in contents if each.op is Op.CALL and each.callee):
                runs[callee] = runs.get(callee, 0) + count
        if total > _SHORT_RUN:
            return True
    return False


def _iterations(loop: Loop) -> float:
    """Of a `for` loop between constants, as clang leaves it. Any other counts as long."""
    test = loop.header.terminator.operands[0]
    if isinstance(test, Instruction) and test.op is Op.ICMP and len(loop.latches) == 1:
        counter, bound = test.operands
        if isinstance(counter, Instruction) and counter in loop.header.phis and isinstance(bound, Integer):
            starts = [value for value, block in counter.incoming if block not in loop]
            if len(starts) == 1 and isinstance(starts[0], Integer) and (step := step_of(counter, loop)):
                return abs((bound.signed - starts[0].signed) / step) + 1
    return _SHORT_RUN
