"""Makes any atomic update of compare-exchanges."""

from collections.abc import Callable

from cruller.ir.builder import Builder, split_block
from cruller.ir.types import Type, bit_width, int_type
from cruller.ir.values import Instruction, Value
from cruller.passes.elementwise import combine


def retry(
    build: Builder, type: Type, address: Value, change: Callable[[Builder, Value], Value], ordering: str
) -> Value:
    """Gives the value that was changed. The builder must stand before an instruction."""
    assert build.anchor
    guess = build.load(type, address)
    guess.ordering = "monotonic"
    head, again = build.block, Builder(build.function.add_block())
    rest = split_block(build.anchor)
    head.terminator.replace_operand(rest, again.block)
    old = again.phi(type, (guess, head))
    pair = again.compare_exchange(address, old, change(again, old), f"{ordering} monotonic")
    old.add_incoming(again.extract(pair, 0), again.block)
    again.branch_if(again.extract(pair, 1), rest, again.block)
    return old


def update_by_retrying(build: Builder, update: Instruction) -> Value:
    """Does what the `atomicrmw` does, and gives its result."""
    address, value = update.operands
    bits = int_type(bit_width(value.type))

    def change(build: Builder, old: Value) -> Value:
        return build.bitcast(combine(build, update.predicate, build.bitcast(old, value.type), value), bits)

    return build.bitcast(retry(build, bits, address, change, update.ordering), value.type)
