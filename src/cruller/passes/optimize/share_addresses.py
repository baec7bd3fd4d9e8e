"""Has accesses that lie a constant apart share one address, so that a code generator can merge them.

    %p = getelementptr i32, ptr %a, i32 (%i + %j)                 %p = ...
    %q = getelementptr i32, ptr %a, i32 ((%i + 1) + %j)    =>     %q = getelementptr i8, ptr %p, i64 4

It works modulo 2^32, on the addresses that `narrow_addresses` has made.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import cache

from cruller.analysis.shapes import gep_terms, linear_terms, wrap
from cruller.ir.builder import Builder
from cruller.ir.constants import Integer
from cruller.ir.ops import Op
from cruller.ir.types import I32
from cruller.ir.values import Function, Instruction, Value

Terms = Counter[Value | None]  # factors by value, and under None the constant
_MOST_DEPTH = 24


def share_addresses(function: Function, is_small: Callable[[Value], bool]) -> bool:
    """`is_small` says whether a pointer is the start of an object below NARROW_LIMIT."""

    @cache
    def terms_of(value: Value, depth: int = _MOST_DEPTH) -> Terms:
        if isinstance(value, Integer):
            return Terms({None: value.signed})
        is_sum = isinstance(value, Instruction) and value.type is I32 and value.op not in (Op.TRUNC, Op.XOR)
        parts = linear_terms(value) if is_sum and depth else None  # type: ignore[arg-type]
        return _total((terms_of(part, depth - 1), factor) for part, factor in parts) if parts else Terms({value: 1})

    has_changed = False
    for block in function.blocks:
        firsts: dict[Hashable, tuple[Value, int]] = {}
        for access in block.instructions(Op.LOAD, Op.STORE):
            root, parts = access.address, []
            while isinstance(root, Instruction) and root.op is Op.GEP:
                indices, constant = gep_terms(root)
                parts += [(Terms({None: constant}), 1), *((terms_of(index), size) for index, size in indices)]
                root = root.operands[0]
            if is_small(root):
                terms = _total(parts)
                own = terms.pop(None, 0)
                address, first = firsts.setdefault((root, frozenset(terms.items())), (access.address, own))
                if address is not access.address:
                    shared = Builder.before(access).offset(address, wrap(own - first, 32))
                    access.set_operand(int(access.op is Op.STORE), shared)
                    has_changed = True
    return has_changed


def _total(parts: Iterable[tuple[Terms, int]]) -> Terms:
    total = Terms()
    for terms, factor in parts:
        total.update({value: own * factor for value, own in terms.items()})
    return total
