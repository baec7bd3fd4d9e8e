"""Passes over the function of one work-item."""

import math
from functools import partial

from cruller.ir.types import LOCAL, pointer_type
from cruller.ir.values import Value
from cruller.kernel.inputs import BufferArgument
from cruller.passes.forms import Form
from cruller.passes.lower.narrow_addresses import narrow_addresses as narrow
from cruller.passes.optimize.share_addresses import share_addresses as share
from cruller.passes.runner import Pass, as_pass
from cruller.targets.gpu.coarsening import coarsen
from cruller.targets.gpu.state import GridKernel


def _is_small(kernel: GridKernel, root: Value) -> bool:
    is_local = root.input is not None and root.type is pointer_type(LOCAL)
    return is_local or (isinstance(root.input, BufferArgument) and not kernel.is_wide)


@as_pass(requires=Form.INPUTS, is_optional=True)
def narrow_addresses(kernel: GridKernel) -> None:
    narrow(kernel.function, partial(_is_small, kernel))


@as_pass(requires=Form.INPUTS, when=lambda kernel: math.prod(kernel.counts) > 1, is_optional=True)
def share_addresses(kernel: GridKernel) -> bool:
    return share(kernel.function, partial(_is_small, kernel))


SCHEDULING: list[Pass[GridKernel]] = [narrow_addresses, coarsen, share_addresses]
