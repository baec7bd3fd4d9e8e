"""A reducible function as a tree, in which control only goes forwards: to a child, or out to a later merge.

It is the dominator tree, except that whatever lies outside a loop hangs from the loop, after its body.
A `Loop` also stands for the end of its own body, where the next iteration starts, and `END` for the return.
"""

from cruller.analysis.loops import Loop, Loops
from cruller.ir.ops import Op
from cruller.ir.values import Block, Function

END = None
Target = Block | Loop | None


def is_rare(arm: Block) -> bool:
    """Whether the branch to this block is marked as hardly ever taken."""
    for branch in arm.users:
        if branch.op is Op.BR and (weights := branch.metadata.get("prof")):
            numbers = [int(each[4:]) for each in weights.elements if isinstance(each, str) and each.startswith("i32 ")]
            return numbers[branch.block.successors.index(arm)] * 100 < sum(numbers)
    return False


class Structure:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.loops = loops = Loops(function)
        assert loops.is_reducible
        order = loops.dominators.order
        self.loop_of_header = {loop.header: loop for loop in loops}
        self.arms: set[Block] = set()  # children that only their parent's branch reaches
        self.children: dict[Block | Loop, list[Block]] = {node: [] for node in (*order, *loops)}
        for block in order[1:]:
            self.children[self._parent(block)].append(block)
        self.rare_arms = {arm for arm in self.arms if is_rare(arm)}
        for children in self.children.values():
            children.sort(key=lambda child: (child not in self.arms, child in self.rare_arms))
        self.position: dict[Target, int] = {}
        self._number()
        # Where control can go from a block's subtree, or from a loop's body, before anything that follows it.
        self.leaves_to: dict[Block | Loop, dict[Target, None]] = {}
        self.meets: set[Block] = set()  # merges that all pass who enter their parent
        for block in reversed(order):
            self._find_ways_out(block)

    def _parent(self, block: Block) -> Block | Loop:
        dominator = self.loops.dominators.parent[block]
        left = [loop for loop in self.loops.around(dominator) if block not in loop]
        if left:
            return left[-1]
        own = self.loop_of_header.get(block)
        if sum(own is None or predecessor not in own for predecessor in block.predecessors) == 1:
            self.arms.add(block)
        return dominator

    def _number(self) -> None:
        pending: list[Block | Loop] = [self.function.entry]
        while pending:
            node = pending.pop()
            self.position[node] = len(self.position)
            if isinstance(node, Block) and node in self.loop_of_header:
                pending.append(self.loop_of_header[node])
            pending += self.children[node][::-1]
        self.position[END] = len(self.position)

    def target(self, source: Block, successor: Block) -> Block | Loop:
        loop = self.loop_of_header.get(successor)
        return loop if loop and source in loop else successor

    def rare_blocks(self) -> set[Block]:
        found, pending = set[Block](), list[Block | Loop](self.rare_arms)
        while pending:
            node = pending.pop()
            if isinstance(node, Block):
                found.add(node)
                pending += [self.loop_of_header[node]] if node in self.loop_of_header else []
            pending += [child for child in self.children[node] if child not in self.rare_arms]
        return found

    def merges(self, node: Block | Loop) -> list[Block]:
        return [child for child in self.children[node] if child not in self.arms]

    def _find_ways_out(self, block: Block) -> None:
        ways: dict[Target, None] = {END: None} if block.terminator.op is Op.RET else {}
        for successor in block.successors:
            target = self.target(block, successor)
            ways |= self.leaves_to[successor] if target in self.arms else {target: None}
        self._pass_merges(block, ways)
        if loop := self.loop_of_header.get(block):
            ways.pop(loop, None)
            self.leaves_to[loop] = dict(ways)
            self._pass_merges(loop, ways)
        self.leaves_to[block] = ways

    def _pass_merges(self, node: Block | Loop, ways: dict[Target, None]) -> None:
        for merge in self.merges(node):
            del ways[merge]
            if not ways:
                self.meets.add(merge)
            ways |= self.leaves_to[merge]
