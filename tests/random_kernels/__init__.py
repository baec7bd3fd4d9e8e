"""Seeded random kernels, each with the results that a model in Python gives it.

    case = generate(seed).case()    # case.source, .options, .size, .local, .offset, .arguments()
    assert case.mismatch(case.run(run)) is None

The model refuses races, undefined behaviour and reads of unset memory, so a kernel has none of them. Every buffer
is as small as the kernel allows, and touches a guard page. `python -m random_kernels --help`, in tests/, runs many.
"""

from random_kernels.case import Case
from random_kernels.generator import FEATURES, generate
from random_kernels.shrink import shrink

__all__ = ["FEATURES", "Case", "generate", "shrink"]
