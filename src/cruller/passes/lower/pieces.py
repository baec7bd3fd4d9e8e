"""Cuts a very long function into short ones, because much of LLVM takes time quadratic in a function's length.

    @f: a; b; c    =>    @f: loop { next = call the piece that holds block `next` }
                         @f.piece.0: a; return 1        @f.piece.1: b; c; return 0

A value that crosses from one piece to another goes through a frame that only the pieces touch. A loop that fits in a
piece is never cut. Stack slots, of which there may be thousands, move to the frame: promote what can be first.
@f must return nothing.
"""

from collections.abc import Callable

from cruller.analysis.loops import Loops
from cruller.ir.builder import Builder, split_block
from cruller.ir.constants import integer
from cruller.ir.dominators import Dominators
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.types import I32, POINTER, Type, round_up
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.passes.editing import remove_unreachable_blocks

FRAME_ALIGNMENT = 128
_LOOP_WEIGHT = 50  # LLVM spends as long on a loop as on this many instructions
_DONE = 0


def weight(function: Function) -> int:
    """About how many instructions' worth of work LLVM has with it."""
    return sum(_weights(Loops(function)).values())


def _weights(loops: Loops) -> dict[Block, int]:
    weights = {block: len(block.contents()) for block in loops.dominators.order}
    for loop in loops:
        weights[loop.header] += _LOOP_WEIGHT
    return weights


def cut_into_pieces(function: Function, piece_weight: int, find_frame: Callable[[Builder], Value]) -> int:
    """Gives the bytes that the frame needs. `find_frame` builds its address, a multiple of FRAME_ALIGNMENT."""
    remove_unreachable_blocks(function)
    for record in function.instructions(Op.DEBUG_RECORD):
        record.erase()
    for block in list(function.blocks):
        starts = [each for each in block.contents() if each.op is not Op.PHI][piece_weight::piece_weight]
        for start in reversed(starts):
            split_block(start)
    return _Cutter(function, _partition(function, piece_weight)).cut(find_frame)


def _partition(function: Function, piece_weight: int) -> list[list[Block]]:
    loops = Loops(function)
    weights, index = _weights(loops), loops.dominators.index
    loop_weights = {loop: sum(weights[block] for block in loop.blocks) for loop in loops}
    nests = {block: [*loops.around(block)][::-1] for block in weights}
    parts, filled = [list[Block]()], 0
    for block in sorted(weights, key=lambda block: [*(index[loop.header] for loop in nests[block]), index[block]]):
        whole = next((loop for loop in nests[block] if loop_weights[loop] <= piece_weight), None)
        if whole is None or whole.header is block:
            needed = loop_weights[whole] if whole else weights[block]
            if filled + needed > piece_weight and parts[-1]:
                parts.append([])
                filled = 0
            filled += needed
        parts[-1].append(block)
    return parts


class _Cutter:
    def __init__(self, function: Function, parts: list[list[Block]]) -> None:
        self.function, self.start = function, function.entry
        self.frame_bytes = 0
        self.offsets: dict[tuple[Instruction, bool], int] = {}  # true for what is on its way into a phi
        self.numbers: dict[Block, int] = {self.start: _DONE + 1}  # of the blocks that another piece goes on at
        self.entries: dict[Function, list[tuple[int, Block]]] = {}
        function.blocks = []
        for number, blocks in enumerate(parts):
            parameters = (*function.signature.parameters, POINTER, I32)
            piece = function.module.declare(f"{function.name}.piece.{number}", I32, parameters)
            piece.linkage, piece.attributes = "internal", list(dict.fromkeys([*function.attributes, "noinline"]))
            piece.arguments[-2].attributes = ["noalias"]
            piece.add_block()
            piece.blocks += blocks
            for block in blocks:
                block.function = piece
            self.entries[piece] = []

    def cut(self, find_frame: Callable[[Builder], Value]) -> int:
        for piece in self.entries:
            for leaving in piece.instructions(Op.RET):
                leaving.set_operands([integer(I32, _DONE)])
        for block in [block for piece in self.entries for block in piece.blocks[1:]]:
            sources = [each for each in dict.fromkeys(block.predecessors) if each.function is not block.function]
            if sources or block is self.start:
                self._enter_from_outside(block, sources)
        build = Builder(self.function.add_block())
        frame = find_frame(build)
        for piece, entries in self.entries.items():
            Builder(piece.entry).switch(piece.arguments[-1], entries[0][1], entries[1:])
            for slot in piece.instructions(Op.ALLOCA):
                slot.detach()
                build.insert(slot)
        for piece in self.entries:
            self._fetch_operands(piece)
        for (value, is_incoming), offset in self.offsets.items():
            if not is_incoming:
                after = build if value.op is Op.ALLOCA else Builder.after(value)
                base = frame if value.op is Op.ALLOCA else value.function.arguments[-2]
                after.store(value, after.offset(base, offset), _alignment(value.type))
        self._move_slots(frame)
        self._dispatch(build, frame)
        return self.frame_bytes

    def _move_slots(self, frame: Value) -> None:
        for slot in self.function.instructions(Op.ALLOCA):
            if slot.alignment <= FRAME_ALIGNMENT and not slot.operands:
                offset = round_up(self.frame_bytes, slot.alignment or 1)
                self.frame_bytes = offset + slot.element_type.size
                slot.replace_with(Builder.before(slot).offset(frame, offset))

    def _place(self, build: Builder, value: Instruction, is_incoming: bool) -> Value:
        if (value, is_incoming) not in self.offsets:
            offset = self.offsets[value, is_incoming] = round_up(self.frame_bytes, _alignment(value.type))
            self.frame_bytes = offset + value.type.size
        return build.offset(build.function.arguments[-2], self.offsets[value, is_incoming])

    def _load(self, build: Builder, value: Instruction, is_incoming: bool = False) -> Value:
        return build.load(value.type, self._place(build, value, is_incoming), _alignment(value.type))

    def _enter_from_outside(self, block: Block, sources: list[Block]) -> None:
        number = self.numbers.setdefault(block, _DONE + 1 + len(self.numbers))
        for source in sources:
            build = Builder(source.function.add_block())
            for phi in block.phis:
                build.store(phi.value_from(source), self._place(build, phi, True), _alignment(phi.type))
            build.ret(integer(I32, number))
            source.terminator.replace_operand(block, build.block)
        build = Builder(block.function.add_block())
        for phi in block.phis:
            inner = [(value, source) for value, source in phi.incoming if source.function is block.function]
            phi.set_incoming([*inner, (self._load(build, phi, True), build.block)])
        build.branch(block)
        self.entries[block.function].append((number, build.block))

    def _fetch_operands(self, piece: Function) -> None:
        """Loads each value at a use that can be reached, in this call of the piece, without passing its definition."""
        dominators = Dominators(piece)
        arguments: dict[Value, Value] = dict(zip(self.function.arguments, piece.arguments, strict=False))
        loaded: dict[tuple[Value, Block], Value] = {}
        users = list(piece.instructions())
        for user in sorted(users, key=lambda user: user.op is Op.PHI):
            for at, value in enumerate(user.operands):
                place = user.incoming_blocks[at].terminator if user.op is Op.PHI else user
                if value in arguments:
                    user.set_operand(at, arguments[value])
                elif isinstance(value, Instruction) and not dominators.dominates(value.block, place.block):
                    if (value, place.block) not in loaded:
                        loaded[value, place.block] = self._load(Builder.before(place), value)
                    user.set_operand(at, loaded[value, place.block])

    def _dispatch(self, build: Builder, frame: Value) -> None:
        function, first = self.function, build.block
        header, end = function.add_block(), function.add_block()
        build.branch(header)
        build.move_to(header)
        following = build.phi(I32, (integer(I32, self.numbers[self.start]), first))
        subprogram, cases = function.attached("dbg"), []
        for piece, entries in self.entries.items():
            call = Builder(function.add_block())
            if subprogram:
                call.location = Metadata.of("!DILocation(line: 0, scope: !0)", subprogram)
                _move_lines(piece, subprogram)
            following.add_incoming(call.call(piece, *function.arguments, frame, following), call.block)
            call.branch(header)
            cases += [(number, call.block) for number, _ in entries]
        build.switch(following, end, cases)
        Builder(end).ret()


def _alignment(type: Type) -> int:
    return min(type.alignment, FRAME_ALIGNMENT)


def _move_lines(piece: Function, subprogram: Metadata) -> None:
    """A location must lie in its own function. This keeps files and lines, and forgets what was inlined where."""
    fields = 'name: "piece", file: !0, type: !1, spFlags: DISPFlagDefinition, unit: !2'
    file, type, unit = (subprogram.node(name) or subprogram for name in ("file", "type", "unit"))
    own = Metadata.of(f"distinct !DISubprogram({fields})", file, type, unit)
    piece.metadata = [("dbg", own)]
    for instruction in piece.instructions():
        instruction.metadata = {kind: node for kind, node in instruction.metadata.items() if kind != "llvm.loop"}
        if location := instruction.location:
            source = (location.node("scope") or own).node("file") or file
            scope = Metadata.of("!DILexicalBlockFile(scope: !0, file: !1, discriminator: 0)", own, source)
            instruction.location = Metadata.of(f"!DILocation(line: {location.field('line') or 0}, scope: !0)", scope)
