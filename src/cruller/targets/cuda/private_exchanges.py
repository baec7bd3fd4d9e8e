"""Makes a compare-exchange on a work-item's own memory plain. PTX has no atomics there, and LLVM lowers all but this.

%pair = cmpxchg ptr %slot, i32 %x, i32 %y    =>    %old = load i32, ptr %slot
                                                   store i32 (%old == %x ? %y : %old), ptr %slot
"""

from cruller.analysis.pointers import pointer_sources
from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.values import Function, Instruction, Value


def lower_private_exchanges(function: Function) -> None:
    for exchange in function.instructions(Op.CMPXCHG):
        address, expected, new = exchange.operands
        if _is_private(address):
            build = Builder.before(exchange)
            old = build.load(new.type, address)
            matches = build.compare("eq", old, expected)
            build.store(build.select(matches, new, old), address)
            exchange.replace_with(build.compose(exchange.type, [old, matches]))


def _is_private(address: Value) -> bool:
    seen, pending = {address}, [address]
    while pending:
        sources = pointer_sources(pointer := pending.pop())
        if sources is None and not (isinstance(pointer, Instruction) and pointer.op is Op.ALLOCA):
            return False
        pending += set(sources or ()) - seen
        seen.update(sources or ())
    return True
