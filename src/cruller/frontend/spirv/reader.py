"""What is known of a module while it is read, and the table of the functions that read each instruction."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import Enum, IntEnum, auto
from typing import NamedTuple, TypeVar

from cruller.frontend.options import Options
from cruller.frontend.spirv.lines import Lines
from cruller.frontend.spirv.words import Refusal, Stream, Words, require
from cruller.ir.builder import Builder
from cruller.ir.constants import Constant, Integer
from cruller.ir.metadata import Metadata
from cruller.ir.types import I1, VOID, FloatType, IntType, PointerType, Type
from cruller.ir.values import Block, Function, Global, Instruction, Module, Value, Variable
from cruller.records import dataclass, field

MAX_NESTING = 64
# Types and constants are spelled out wherever they are used, so a few words can stand for any amount of text.
_FREE_CHARACTERS, _CHARACTERS_PER_WORD = 1 << 22, 512
_CHARACTERS_PER_SCALAR = 64  # LLVM takes an aggregate value apart


class Decoration(IntEnum):
    SPEC_ID = 1
    PACKED = 10
    BUILT_IN = 11
    RESTRICT = 19
    VOLATILE = 21
    CONSTANT = 22
    SATURATED = 28
    PARAMETER_ATTRIBUTE = 38
    ROUNDING = 39
    FAST_MATH = 40
    LINKAGE = 41
    NO_CONTRACTION = 42
    ALIGNMENT = 44
    ALIGNMENT_ID = 46
    NO_SIGNED_WRAP = 4469
    NO_UNSIGNED_WRAP = 4470


@dataclass(eq=False)
class Declared:
    """A SPIR-V type. `parts` holds what the IR's type forgets: a pointee, the members, or result and parameters."""

    ir: Type
    parts: list[Declared] = field(default_factory=list)
    scalars: int = 1
    depth: int = 0
    name: str = ""  # in OpenCL C, where it has one
    sized: bool = True
    volatile: bool = False  # a member is, at any depth


class Operand(NamedTuple):
    type: Declared
    value: Value
    alignment: int = 0  # of a pointer, where it may be less than its pointee's
    text_size: int = 0  # of a constant that has parts
    depth: int = 0  # likewise
    volatile: bool = False  # of a pointer that is decorated so, or is made from one that is


class Pointer(NamedTuple):
    value: Value
    pointee: Declared
    space: int
    alignment: int
    volatile: bool


@dataclass
class EntryPoint:
    words: Words
    function: int
    name: str


@dataclass
class Body:
    """The function that is being read."""

    function: Function
    result_id: int
    parameters: list[Declared]
    next_parameter: int = 0
    operands: dict[int, Operand] = field(default_factory=dict)
    blocks: dict[int, Block] = field(default_factory=dict)
    phis: list[tuple[Instruction, Words]] = field(default_factory=list)
    loop_hints: dict[Block, Metadata] = field(default_factory=dict)
    members: dict[Value, list[Value]] = field(default_factory=dict)  # of composites that were built here
    queries: dict[Value, Instruction] = field(default_factory=dict)  # for a built-in vector, one of its calls
    optional: list[Instruction] = field(default_factory=list)  # erased if nothing comes to use them


class Place(Enum):
    """Where an instruction may stand."""

    MODULE = auto()
    BLOCK = auto()
    ANYWHERE = auto()


Action = Callable[["Reader"], None]
Computation = Callable[["Reader", Declared], Value]
_Item = TypeVar("_Item")


class Handler(NamedTuple):
    name: str
    place: Place
    read: Action
    compute: Computation | None


HANDLERS: dict[int, Handler] = {}


def reads(place: Place, compute: Computation | None = None, /, **opcodes: int) -> Callable[[Action], Action]:
    """Enters a function for instructions, which are named without their `Op`."""

    def enter(action: Action) -> Action:
        HANDLERS.update({opcode: Handler(name, place, action, compute) for name, opcode in opcodes.items()})
        return action

    return enter


def computes(place: Place = Place.BLOCK, /, **opcodes: int) -> Callable[[Computation], Computation]:
    """Likewise for instructions with a result, whose type and id are taken before the function is called."""

    def enter(computation: Computation) -> Computation:
        @reads(place, computation, **opcodes)
        def action(reader: Reader) -> None:
            result = reader.type()
            reader.result_id = reader.words.word()
            reader.begin_result()
            reader.define(result, computation(reader, result))

        return computation

    return enter


class Reader:
    """The methods that give an operand take it from the current instruction, and refuse one of the wrong kind."""

    words: Words
    build: Builder

    def __init__(self, stream: Stream, options: Options, constants: Mapping[int, bytes]) -> None:
        self.options, self.specialization, self.bound = options, constants, stream.bound
        self.module, self.lines = Module(), Lines()
        self.name, self.result_id, self.result_alignment = "", 0, 0
        self.body: Body | None = None
        self.in_block = self.has_memory_model = self.imports_intrinsics = self.enqueues = False
        self.defined: set[int] = set()
        self.types: dict[int, Declared] = {}
        self.operands: dict[int, Operand] = {}
        self.made_on_use: dict[int, Callable[[], Operand]] = {}  # what is global in SPIR-V, and code in the IR
        self.zeroed_locals: set[Variable] = set()
        self.built_ins: dict[int, tuple[int, Type]] = {}
        self.functions: dict[int, tuple[Function, Declared]] = {}
        self.parameter_ids: dict[int, list[int]] = {}
        self.function_starts: dict[int, tuple[bytes, int]] = {}  # file and line
        self.internal: dict[int, Global] = {}
        self.instruction_sets: dict[int, str] = {}
        self.strings: dict[int, bytes] = {}
        self.names: dict[int, str] = {}
        self.decorations: dict[int, dict[int, Words]] = {}
        self.linked_names: set[str] = set()
        self.with_volatile_members: set[int] = set()
        self.parameter_attributes: dict[int, set[int]] = {}
        self.entry_points: dict[str, EntryPoint] = {}
        self.kernel_names: dict[int, str] = {}
        self.execution_modes: dict[int, dict[int, Words]] = {}
        self._allowance = _FREE_CHARACTERS + _CHARACTERS_PER_WORD * len(stream.words)
        self._allowance_before, self._deepest, self._volatile = self._allowance, 0, False

    def spend(self, characters: int) -> None:
        self._allowance -= characters
        if self._allowance < 0:
            raise Refusal("the module's types and constants expand to far more than its own size")

    # Results

    def claim(self, id: int) -> int:
        if not 0 < id < self.bound:
            raise Refusal(f"the id %{id} is not below the module's bound of {self.bound}, or is 0")
        if id in self.defined:
            raise Refusal(f"%{id} is defined twice")
        self.defined.add(id)
        return id

    def begin_result(self) -> None:
        self._allowance_before, self._deepest, self.result_alignment = self._allowance, 0, 0
        self._volatile = False

    def define(self, type: Declared, value: Value) -> None:
        if value.type is not type.ir:
            raise Refusal(f"its result has the type {describe(value.type)}, not {describe(type.ir)}")
        id, alignment = self.claim(self.result_id), self.result_alignment
        operand = Operand(type, value, alignment)
        if isinstance(value, Constant) and value.operands:
            require(self._deepest < MAX_NESTING, f"constants nest more than {MAX_NESTING} deep")
            operand = Operand(type, value, alignment, self._allowance_before - self._allowance, self._deepest + 1)
        elif isinstance(value, Constant):
            operand = Operand(type, value, alignment, len(value.text))
        elif isinstance(value, Global):
            operand = Operand(type, value, alignment, len(value.name))
        elif type.scalars > 1:
            self.spend(type.scalars * _CHARACTERS_PER_SCALAR)
        if isinstance(type.ir, PointerType) and (self._volatile or self.decoration(Decoration.VOLATILE)):
            operand = operand._replace(volatile=True)
        if type.ir is not VOID:
            (self.body.operands if self.body else self.operands)[id] = operand

    def decoration(self, kind: Decoration, id: int = 0) -> Words | None:
        """The operands of a decoration of `id`, or of the current result."""
        found = self.decorations.get(id or self.result_id)
        return found[kind].copy() if found and kind in found else None

    @property
    def function_body(self) -> Body:
        if self.body is None:
            raise Refusal("it may stand only in a function")
        return self.body

    # Operands

    def look_up(self, table: Mapping[int, _Item], kind: str, id: int | None = None) -> _Item:
        id = self.words.word() if id is None else id
        if id not in table:
            raise Refusal(f"%{id} is not {kind}, or is not defined before its use")
        return table[id]

    def choice(self, table: Mapping[int, _Item], kind: str, number: int | None = None) -> _Item:
        """What an enumerant stands for."""
        number = self.words.word() if number is None else number
        if number not in table:
            raise Refusal(f"{kind} {number} is not supported")
        return table[number]

    def type(self) -> Declared:
        found = self.look_up(self.types, "a type")
        self.spend(len(found.ir.text))
        return found

    def operand(self) -> Operand:
        id, body = self.words.word(), self.body
        if body and id in body.operands:
            found = body.operands[id]
        elif body and id in self.made_on_use:
            found = self.made_on_use[id]()
        else:
            found = self.look_up(self.operands, "a value", id)
        self.spend(len(found.type.ir.text) + found.text_size)
        if body and found.type.scalars > 1 and found.value.is_constant:
            self.spend(found.type.scalars * _CHARACTERS_PER_SCALAR)
        self._deepest = max(self._deepest, found.depth)
        self._volatile |= found.volatile
        return found

    def value(self, type: Type | None = None) -> Value:
        value = self.operand().value
        if type is not None and value.type is not type:
            raise Refusal(f"an operand has the type {describe(value.type)}, not {describe(type)}")
        return value

    def integers(self, lanes: int = 0) -> Value:
        """An integer or a vector of them, with that many lanes if it is not 0."""
        return expect(self.value(), IntType, lanes)

    def floats(self, lanes: int = 0) -> Value:
        return expect(self.value(), FloatType, lanes)

    def constant(self) -> int:
        value = self.value()
        if not isinstance(value, Integer):
            raise Refusal("an operand must be an integer constant")
        return value.value

    def pointer(self) -> Pointer:
        found = self.operand()
        if not isinstance(found.type.ir, PointerType):
            raise Refusal(f"an operand has the type {describe(found.type.ir)}, and must be a pointer")
        target = pointee(found.type)
        self.spend(len(target.ir.text))
        volatile = found.volatile or target.volatile
        self._volatile |= volatile
        return Pointer(found.value, target, found.type.ir.space, found.alignment or target.ir.alignment, volatile)

    def block(self) -> Block:
        return self.look_up(self.function_body.blocks, "a block of this function")


def describe(type: Type) -> str:
    return type.text if len(type.text) < 80 else type.text[:76] + " ..."


def pointee(type: Declared) -> Declared:
    require(isinstance(type.ir, PointerType) and type.parts, "it needs a complete pointer type")
    return type.parts[0]


def expect_type(type: Type, kind: type[Type], lanes: int = 0) -> Type:
    """A scalar or vector of that kind. Booleans do not count as integers."""
    if not isinstance(type.scalar, kind) or type.scalar is I1:
        raise Refusal(f"it needs {'integers' if kind is IntType else 'floating-point numbers'}, not {describe(type)}")
    if lanes and type.lanes != lanes:
        raise Refusal(f"it needs {lanes} component{'s' * (lanes > 1)}, not {describe(type)}")
    return type


def expect(value: Value, kind: type[Type], lanes: int = 0) -> Value:
    expect_type(value.type, kind, lanes)
    return value
