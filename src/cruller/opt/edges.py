"""Changes to control flow that keep phis true to their edges."""

from collections.abc import Mapping

from cruller.analysis.loops import Loop
from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.printer import local_name
from cruller.ir.values import Block, Instruction, IRError, Value


def _require_edge(source: Block, target: Block) -> None:
    if target not in source.successors:
        raise IRError(f"no edge leads from {local_name(source)} to {local_name(target)}")
    if source.terminator.op is Op.INDIRECTBR:
        raise IRError(f"the edges of `{source.terminator}` cannot change: its address decides where it goes")


def redirect(source: Block, old: Block, new: Block, values: Mapping[Instruction, Value] = {}) -> None:
    """Makes `source` go to `new` wherever it went to `old`. `values` has what each phi of `new` gets from there."""
    _require_edge(source, old)
    if old is new:
        return
    for phi in new.phis:
        if phi not in values:
            raise IRError(f"`{phi}` needs a value for its new edge: give redirect() a dict from each phi to its value")
    for phi in new.phis:
        for _ in range(source.successors.count(old)):
            phi.add_incoming(values[phi], source)
    for phi in old.phis:
        phi.set_incoming([(value, block) for value, block in phi.incoming if block is not source])
    source.terminator.replace_operand(old, new)


def _gather(sources: list[Block], target: Block) -> Block:
    """A new block that all edges from `sources` to `target` pass through."""
    between = target.function.add_block()
    build = Builder(between, location=sources[0].terminator.location)
    for phi in target.phis:
        moved = [(value, block) for value, block in phi.incoming if block in sources]
        kept = [(value, block) for value, block in phi.incoming if block not in sources]
        merged = moved[0][0] if len(sources) == 1 else build.phi(phi.type, *moved)
        phi.set_incoming([(merged, between), *kept])
    for source in sources:
        source.terminator.replace_operand(target, between)
    build.branch(target)
    return between


def split_edge(source: Block, target: Block) -> Block:
    """A new block on the way from `source` to `target`."""
    _require_edge(source, target)
    if target.landing_pad:
        raise IRError("nothing can stand between an invoke and its landing pad: build with Builder.at_start(block)")
    return _gather([source], target)


def preheader(loop: Loop) -> Block | None:
    """The one block before a loop, which leads nowhere else. It is added if need be and if the edges can change."""
    sources = [block for block in dict.fromkeys(loop.header.predecessors) if block not in loop]
    if loop.header.landing_pad or any(block.terminator.op is Op.INDIRECTBR for block in sources):
        return None
    if len(sources) == 1 and sources[0].successors == [loop.header]:
        return sources[0]
    return _gather(sources, loop.header)
