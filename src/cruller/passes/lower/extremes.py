"""Decides which zero `fmin` and `fmax` give for +0 and -0. On x86, LLVM's choice depends on what it has optimised.

    %m = call @llvm.maxnum(%x, %y)    =>    %other = %y is a NaN ? %x : %y
                                            %m = %x > %other ? %x : %other

That takes as many instructions as LLVM's own form. It runs before any optimisation. Atomic ones become
loops of exchanges instead, and last of all, as the vectoriser combines them.
"""

from cruller.ir.builder import Builder, split_block
from cruller.ir.ops import Op
from cruller.ir.types import bit_width, int_type
from cruller.ir.values import Module
from cruller.passes.editing import calls_of
from cruller.passes.elementwise import FLOAT_EXTREMES, combine

_PREDICATES = {"llvm.minnum.": "olt", "llvm.maxnum.": "ogt"}


def lower_extremes(module: Module) -> None:
    for name, predicate in _PREDICATES.items():
        for call in calls_of(module, name):
            # A constant comes second, where it needs no test for a NaN.
            build, (x, y) = Builder.before(call), sorted(call.arguments, key=lambda each: each.is_constant)
            other = build.select(build.compare("uno", y, y), x, y)
            call.replace_with(build.select(build.compare(predicate, x, other), x, other))


def lower_atomic_extremes(module: Module) -> None:
    for atomic in [each for each in module.instructions(Op.ATOMICRMW) if each.predicate in FLOAT_EXTREMES]:
        (address, value), before, build = atomic.operands, atomic.block, Builder.before(atomic)
        first = build.load(int_type(bit_width(atomic.type)), address)
        first.ordering = "monotonic"
        done, attempt = split_block(atomic), before.function.add_block()
        before.terminator.replace_operand(done, attempt)
        build = Builder(attempt, location=atomic.location)
        bits = build.phi(first.type, (first, before))
        old = build.bitcast(bits, atomic.type)
        new = build.bitcast(combine(build, atomic.predicate, old, value), bits.type)
        outcome = build.compare_exchange(address, bits, new, f"{atomic.ordering} monotonic")
        bits.add_incoming(build.extract(outcome, 0), attempt)
        build.branch_if(build.extract(outcome, 1), done, attempt)
        atomic.replace_with(old)
