"""Decides which zero `fmin` and `fmax` give for +0 and -0. On x86, LLVM's choice depends on what it has optimised.

    %m = call @llvm.maxnum(%x, %y)    =>    %other = %y is a NaN ? %x : %y
                                            %m = %x > %other ? %x : %other

That takes as many instructions as LLVM's own form. It runs before any optimisation.
"""

from cruller.ir.builder import Builder
from cruller.ir.values import Module
from cruller.passes.editing import calls_of

_PREDICATES = {"llvm.minnum.": "olt", "llvm.maxnum.": "ogt"}


def lower_extremes(module: Module) -> None:
    for name, predicate in _PREDICATES.items():
        for call in calls_of(module, name):
            # A constant comes second, where it needs no test for a NaN.
            build, (x, y) = Builder.before(call), sorted(call.arguments, key=lambda each: each.is_constant)
            other = build.select(build.compare("uno", y, y), x, y)
            call.replace_with(build.select(build.compare(predicate, x, other), x, other))
