"""Finds the parts of a function in which two work-items may take different ways, so that a thread that runs both must
run them one after the other. All paths must lead to one return."""

from collections.abc import Iterable

from cruller.ir.dominators import Dominators, PostDominators
from cruller.ir.ops import Op
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.records import dataclass


@dataclass(frozen=True, eq=False)
class Region:
    """It is entered only by the branch that ends `head`, which belongs to it, and left only for `join`."""

    head: Block
    inside: dict[Block, None]
    join: Block

    def instructions(self) -> list[Instruction]:
        return [self.head.terminator, *(each for block in self.inside for each in block.instructions())]

    def overlaps(self, other: "Region") -> bool:
        shares_head = self.head is other.head or self.head in other.inside or other.head in self.inside
        return shares_head or not self.inside.keys().isdisjoint(other.inside)


class SerialRegions:
    """`sources` differ between the items by themselves. `varying` gets all that each item needs its own copy of."""

    def __init__(self, function: Function, sources: Iterable[Value]) -> None:
        self._before, self._after = Dominators(function), PostDominators(function)
        self.regions: list[Region] = []
        self.varying: set[Value] = set()
        serial, pending = set[Value](), list(sources)
        while pending:
            if (value := pending.pop()) in self.varying:
                continue
            self.varying.add(value)
            pending += value.used_by
            if isinstance(value, Instruction) and value.op in (Op.BR, Op.SWITCH) and value not in serial:
                region = self._add_region(value.block)
                serial.update(members := region.instructions())
                pending += [*members, *region.join.phis]

    def _add_region(self, block: Block) -> Region:
        region = self._grown(block, self._next_join(block))
        while other := next((each for each in self.regions if each.overlaps(region)), None):
            self.regions.remove(other)
            head = region.head
            while not self._before.dominates(head, other.head):
                head = self._before.parent[head]
            region = self._grown(head, self._common_join(region.join, other.join, self._next_join(head)))
        self.regions.append(region)
        return region

    def _next_join(self, block: Block) -> Block:
        join = self._after.parent[block]
        assert join, "the return is no part of a region"
        return join

    def _common_join(self, join: Block, *others: Block) -> Block:
        while not all(self._after.post_dominates(join, each) for each in others):
            join = self._next_join(join)
        return join

    def _grown(self, head: Block, join: Block) -> Region:
        while True:
            inside, pending = dict[Block, None](), head.successors
            while pending:
                if (block := pending.pop()) is not join and block not in inside:
                    inside[block] = None
                    pending += block.successors
            intruders = {way for block in inside for way in block.predecessors if way not in inside} - {head}
            if head in inside or head is join or not all(self._before.dominates(head, way) for way in intruders):
                head = self._before.parent[head]
                join = self._common_join(join, self._next_join(head))
            elif intruders or (join is not head and self._before.dominates(join, head)):
                join = self._next_join(join)
            else:
                return Region(head, inside, join)
