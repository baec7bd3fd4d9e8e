"""Trusts only an alignment of four bytes in buffers: a host's pointer is often aligned to less than the vectors in it.

load <4 x float>, ptr addrspace(1) %p, align 16    =>    align 4
"""

from cruller.analysis.pointers import is_memory_intrinsic
from cruller.ir.ops import Op
from cruller.ir.types import LOCAL, PRIVATE, pointer_type
from cruller.ir.values import Module

_OURS = (pointer_type(PRIVATE), pointer_type(LOCAL))
_MOST = 4


def relax_alignment(module: Module) -> None:
    for each in module.instructions(Op.LOAD, Op.STORE, Op.CALL):
        if each.op is not Op.CALL:
            if each.address.type not in _OURS and not each.ordering:
                each.alignment = min(each.alignment, _MOST)
        elif is_memory_intrinsic(each):
            each.argument_attributes = tuple(
                words if argument.type in _OURS else tuple(map(_relaxed, words))
                for argument, words in zip(each.arguments, each.argument_attributes, strict=False)
            )


def _relaxed(word: str) -> str:
    return f"align {min(int(word.split()[1]), _MOST)}" if word.startswith("align ") else word
