"""The loops that measure_costs.py times, as LLVM IR for a processor's own vectors.

Each is `void loop(ptr data, i64 iterations, i64 repeats)`. They go straight to the code generator. That too folds and
reorders, so every result passes through an empty piece of assembly, which hides its value and costs nothing.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from cruller import toolchain
from cruller.passes import llvm
from cruller.targets.cpu.emit.elf import ObjectFile
from cruller.targets.cpu.emit.linker import link
from cruller.targets.cpu.processor import Processor

ELEMENT_BYTES, LINE_BYTES = 4, 64
LINE_ELEMENTS = LINE_BYTES // ELEMENT_BYTES
# `data` is a page of indices into itself, then a page that the loops may write. Both stay in the first level.
PAGE_BYTES = 4096
COPIED_BYTES = 4 * LINE_BYTES  # in an iteration of a copy
_STEPS = 48  # at least, in an iteration: beside them, counting and branching take no time
_SCALAR_CHAINS = _GATHER_CHAINS = 8  # many more would spill on x86
_SPARE_REGISTERS = 4  # the others hold a chain each
_LOADS_FOR_A_STORE = 2  # as in c[i] = a[i] + b[i]

Function = Callable[[int, int, int], None]


@dataclass(frozen=True)
class Loop:
    text: str  # of the function's body
    steps: int  # how often an iteration does what is measured


@dataclass(frozen=True)
class Type:
    element: str
    lanes: int = 1

    def __str__(self) -> str:
        return self.element if self.lanes == 1 else f"<{self.lanes} x {self.element}>"

    def constant(self, number: float) -> str:
        literal = str(float(number) if self.element == "float" else int(number))
        return literal if self.lanes == 1 else f"splat ({self.element} {literal})"


_WORD, _INT, _FLOAT = Type("i64"), Type("i32"), Type("float")


class _Writer:
    """Collects one loop's instructions: `before` it, and in its `body`."""

    def __init__(self, processor: Processor) -> None:
        self.processor, self.numbers = processor, count()
        self.before: list[str] = []
        self.body: list[str] = []

    def name(self) -> str:
        return f"%v{next(self.numbers)}"

    def value(self, instruction: str, is_invariant: bool = False) -> str:
        name = self.name()
        (self.before if is_invariant else self.body).append(f"{name} = {instruction}")
        return name

    def hidden(self, type: Type, value: str, is_invariant: bool = False) -> str:
        register = "r" if type in (_WORD, _INT) else "v" if self.processor.is_x86 else "w"
        return self.value(f'call {type} asm sideeffect "", "={register},0"({type} {value})', is_invariant)

    def unknown(self, type: Type, number: float) -> str:
        return self.hidden(type, type.constant(number), is_invariant=True)

    def address(self, offset: int | str, element: str = "i8", base: str = "%data") -> str:
        return self.value(f"getelementptr {element}, ptr {base}, i64 {offset}")

    def chains(self, type: Type, starts: Sequence[str], step: Callable[[str], str]) -> Loop:
        """Each step of a chain waits for the one before. One chain shows the latency, and many the throughput."""
        phis, length = [self.name() for _ in starts], -(-_STEPS // len(starts))
        ends = phis
        for _ in range(length):
            # Hiding the operand too keeps the steps apart. Mingled, they need more registers.
            ends = [self.hidden(type, step(self.hidden(type, value))) for value in ends]
        self.body[:0] = [
            f"{phi} = phi {type} [{start}, %repeat], [{end}, %loop]"
            for phi, start, end in zip(phis, starts, ends, strict=True)
        ]
        return self.finish(length * len(starts))

    def finish(self, steps: int, after: Sequence[str] = ()) -> Loop:
        lines = [
            "entry:", *self.before, "br label %repeat",
            "repeat:", "%left = phi i64 [%repeats, %entry], [%fewer, %repeated]", "br label %loop",
            "loop:", "%done = phi i64 [0, %repeat], [%next, %loop]", *self.body, "%next = add i64 %done, 1",
            "%goes_on = icmp ne i64 %next, %iterations", "br i1 %goes_on, label %loop, label %repeated",
            "repeated:", "%fewer = sub i64 %left, 1",
            "%again = icmp ne i64 %fewer, 0", "br i1 %again, label %repeat, label %end",
            "end:", *after, "ret void",
        ]  # fmt: skip
        return Loop("\n".join(lines), steps)


def _arithmetic(write: _Writer, op: str, type: Type, chains: int) -> Loop:
    """The other operand is in a register: some CPUs add a constant in no time, while they rename registers."""
    # No float drifts towards the slow subnormals: x * 1 stays, and 7 / x alternates. Dividing by 1 may end early.
    divides = op == "fdiv"
    other, starts = write.unknown(type, 7 if divides else 1), [write.unknown(type, 3)] * chains

    def step(value: str) -> str:
        return write.value(f"{op} {type} {other}, {value}" if divides else f"{op} {type} {value}, {other}")

    return write.chains(type, starts, step)


def _accesses(write: _Writer, type: Type) -> Loop:
    """No two places are equal within their pages, or a load would wait for a store."""
    size, stored = type.lanes * ELEMENT_BYTES, write.unknown(type, 1)
    for step in range(_STEPS):
        turn, place = divmod(step, _LOADS_FOR_A_STORE + 1)
        if place < _LOADS_FOR_A_STORE:
            write.value(f"load volatile {type}, ptr {write.address((turn * _LOADS_FOR_A_STORE + place) * size)}")
        else:
            target = write.address(2 * PAGE_BYTES - (turn + 1) * size)
            write.body.append(f"store volatile {type} {stored}, ptr {target}")
    return write.finish(_STEPS)


def _updates(write: _Writer, is_atomic: bool) -> Loop:
    """Of counters in different lines, as in a histogram."""
    amount = write.unknown(_INT, 1)
    for step in range(_STEPS):
        counter = write.address(PAGE_BYTES + step * LINE_BYTES)
        if is_atomic:
            write.value(f"atomicrmw volatile add ptr {counter}, i32 {amount} monotonic")
        else:
            old = write.value(f"load volatile i32, ptr {counter}")
            write.body.append(f"store volatile i32 {write.value(f'add i32 {old}, {amount}')}, ptr {counter}")
    return write.finish(_STEPS)


def _first_index(write: _Writer, type: Type, value: str) -> str:
    if type.lanes > 1:  # hidden, or LLVM would use a scalar in its place
        value = write.value(f"extractelement {type} {write.hidden(type, value)}, i32 0")
    return write.value(f"zext i32 {value} to i64")


def _dependent_loads(write: _Writer, type: Type) -> Loop:
    def step(index: str) -> str:
        return _first_index(write, type, write.value(f"load {type}, ptr {write.address(index, 'i32')}"))

    return write.chains(_WORD, [write.unknown(_WORD, 0)], step)


def _round_trips(write: _Writer, type: Type) -> Loop:
    """From a scalar register to a vector register, and back."""

    def step(index: str) -> str:
        narrow = write.value(f"trunc i64 {index} to i32")
        return _first_index(write, type, write.value(f"insertelement {type} poison, i32 {narrow}, i32 0"))

    return write.chains(_WORD, [write.unknown(_WORD, 0)], step)


def _gathers(write: _Writer, type: Type, chains: int) -> Loop:
    """Each lane reads another line."""
    pointers, mask = Type("ptr", type.lanes), Type("i1", type.lanes)

    def start(chain: int) -> str:
        indices = (f"i32 {lane * LINE_ELEMENTS + (lane + chain) % LINE_ELEMENTS}" for lane in range(type.lanes))
        return write.hidden(type, f"<{', '.join(indices)}>", is_invariant=True)

    def step(indices: str) -> str:
        places = write.value(f"getelementptr i32, ptr %data, {type} {indices}")
        operands = f"{pointers} align {ELEMENT_BYTES} {places}, {mask} {mask.constant(1)}, {type} poison"
        return write.value(f"call {type} @llvm.masked.gather({operands})")

    return write.chains(type, [start(chain) for chain in range(chains)], step)


def _copy(write: _Writer, type: Type, is_streamed: bool) -> Loop:
    """Of `iterations * COPIED_BYTES`, to just behind them."""
    size, hint = type.lanes * ELEMENT_BYTES, ", !nontemporal !{i32 1}" * is_streamed
    total = write.value(f"mul i64 %iterations, {COPIED_BYTES}", is_invariant=True)
    source = write.address(write.value(f"mul i64 %done, {COPIED_BYTES}"))
    target = write.address(total, base=source)
    for offset in range(0, COPIED_BYTES, size):
        value = write.hidden(type, write.value(f"load {type}, ptr {write.address(offset, base=source)}"))
        write.body.append(f"store {type} {value}, ptr {write.address(offset, base=target)}{hint}")
    fence = ["call void @llvm.x86.sse.sfence()"] if is_streamed and write.processor.is_x86 else []
    return write.finish(COPIED_BYTES // size, fence)


def _recipes(processor: Processor) -> Iterator[tuple[str, Callable[[_Writer], Loop]]]:
    lanes, vector_chains = processor.vector_bytes // ELEMENT_BYTES, processor.registers - _SPARE_REGISTERS
    ints, floats = Type("i32", lanes), Type("float", lanes)
    yield "clock", lambda write: _arithmetic(write, "add", _WORD, 1)
    yield "scalar_operation", lambda write: _arithmetic(write, "add", _WORD, _SCALAR_CHAINS)
    yield "scalar_division", lambda write: _arithmetic(write, "fdiv", _FLOAT, _SCALAR_CHAINS)
    yield "scalar_access", lambda write: _accesses(write, _INT)
    yield "vector_operation", lambda write: _arithmetic(write, "fmul", floats, vector_chains)
    yield "vector_multiplication", lambda write: _arithmetic(write, "mul", ints, vector_chains)
    yield "vector_access", lambda write: _accesses(write, floats)
    yield "vector_division", lambda write: _arithmetic(write, "fdiv", floats, vector_chains)
    yield "gather", lambda write: _gathers(write, ints, _GATHER_CHAINS)
    yield "atomic", lambda write: _updates(write, is_atomic=True)
    yield "unshared_atomic", lambda write: _updates(write, is_atomic=False)
    yield "integer_latency", lambda write: _arithmetic(write, "add", ints, 1)
    yield "float_latency", lambda write: _arithmetic(write, "fmul", floats, 1)
    yield "multiplication_latency", lambda write: _arithmetic(write, "mul", ints, 1)
    yield "division_latency", lambda write: _arithmetic(write, "fdiv", floats, 1)
    yield "scalar_load_latency", lambda write: _dependent_loads(write, _INT)
    yield "vector_load_and_move", lambda write: _dependent_loads(write, ints)
    yield "move_there_and_back", lambda write: _round_trips(write, ints)
    yield "gather_latency", lambda write: _gathers(write, ints, 1)
    yield "plain_copy", lambda write: _copy(write, floats, is_streamed=False)
    yield "streamed_copy", lambda write: _copy(write, floats, is_streamed=True)


class Loops:
    """All the loops for one processor, by name."""

    def __init__(self, processor: Processor) -> None:
        loops = {name: recipe(_Writer(processor)) for name, recipe in _recipes(processor)}
        self.processor, self.steps = processor, {name: loop.steps for name, loop in loops.items()}
        self.text = f'target triple = "{processor.triple}"\n' + "".join(
            f"define void @time_{name}(ptr %data, i64 %iterations, i64 %repeats) nounwind {{\n{loop.text}\n}}\n"
            for name, loop in loops.items()
        )

    def assembly(self) -> str:
        generator = self.processor.generator()
        with llvm.optimized(self.text, generator, steps=()) as module:
            lines = generator.emit_assembly(module).splitlines()
        return "\n".join(line for line in lines if line.strip() and not line.endswith("APP"))  # marks of the hiding

    def library(self) -> bytes:
        generator = self.processor.generator()
        with llvm.optimized(self.text, generator, steps=()) as module:
            return link([ObjectFile(generator.emit_object(module))])

    def load(self) -> dict[str, Function]:
        # The file stays open: the loader would take a later one with the same number for the same library.
        library = ctypes.CDLL(f"/proc/self/fd/{toolchain.memory_file(self.library())}")
        prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
        return {name: prototype((f"time_{name}", library)) for name in self.steps}
