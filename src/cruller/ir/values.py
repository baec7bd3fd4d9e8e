"""Values, and the functions, blocks and instructions that hold them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

from cruller.ir.metadata import Metadata, Position
from cruller.ir.ops import CALLS, TERMINATORS, Op
from cruller.ir.runs import BlockOfRun, Run
from cruller.ir.types import LABEL, POINTER, FunctionType, Type, function_type, pointer_type


class IRError(Exception):
    """The IR is malformed, or was used in a way that would make it so."""


class Value:
    """`users` counts the uses by each instruction. Constants are shared, and so keep no such count."""

    is_constant = False
    name = ""
    input: object = None  # what an argument of a work-item's function stands for: see kernel/inputs.py

    def __init__(self, type: Type, name: str = "") -> None:
        self.type, self.name = type, name
        self.users: dict[Instruction, int] = {}

    @property
    def used_by(self) -> list[Instruction]:
        """The instructions that use it now."""
        return [user for user in self.users if user.op != "#dbg"]

    def replace_uses(self, replacement: Value) -> None:
        """Makes every instruction but `replacement` itself use `replacement` in place of this value."""
        for user in list(self.users):
            if user is not replacement:
                user.replace_operand(self, replacement)


class Argument(Value):
    by_value: Type | None = None  # the struct that a `byval` pointer stands for

    def __init__(self, function: Function, type: Type, name: str = "") -> None:
        super().__init__(type, name)
        self.function = function
        self.attributes: list[str] = []


class Instruction(Value):
    __match_args__ = ("op", "operands")

    flags: tuple[str, ...] = ()  # nsw, inbounds, volatile, fast, tail and the like
    predicate = ""  # of a comparison ("slt", "oeq"), or an atomicrmw's operation ("add")
    element_type: Type = POINTER  # what an alloca holds or a getelementptr indexes; a call's function type
    alignment = 0
    ordering = ""  # of an atomic access or a fence, with any `syncscope`; a cmpxchg has two
    indices: tuple[int, ...] = ()  # of extractvalue and insertvalue
    incoming_blocks: tuple[Block, ...] = ()  # of a phi
    convention = ""  # of a call, as are the next three
    attributes: tuple[str, ...] = ()
    result_attributes: tuple[str, ...] = ()
    argument_attributes: tuple[tuple[str, ...], ...] = ()
    location: Metadata | None = None
    metadata: Mapping[str, Metadata] = {}
    run: Run  # in place of its own `block`, where that block has one
    if TYPE_CHECKING:
        block: Block
    else:
        block = BlockOfRun()
    previous: Instruction | None = None
    next: Instruction | None = None

    def __init__(self, op: Op, type: Type, operands: Iterable[Value] = ()) -> None:
        self.op, self.type, self.users = op, type, {}
        self.operands = list(operands)
        for operand in self.operands:
            if not operand.is_constant:
                operand.users[self] = operand.users.get(self, 0) + 1

    def __repr__(self) -> str:
        from cruller.ir.printer import print_instruction

        return print_instruction(self)

    @property
    def function(self) -> Function:
        return self.block.function

    @property
    def position(self) -> Position | None:
        return self.location.position if self.location else None

    @property
    def address(self) -> Value:
        """Where a load, a store or an atomic operation goes."""
        return self.operands[self.op == "store"]

    @property
    def accessed_type(self) -> Type:
        """What a load, a store or an atomic operation moves."""
        return self.type if self.op == "load" else self.operands[self.op != "store"].type

    @property
    def callee(self) -> Function | None:
        """The function that this calls by name, if it does."""
        target = self.operands[-1] if self.op in CALLS else None
        return target if isinstance(target, Function) else None

    @property
    def callee_name(self) -> str:
        return self.operands[-1].name if self.op in CALLS and isinstance(self.operands[-1], Function) else ""

    @property
    def arguments(self) -> list[Value]:
        return self.operands[: -3 if self.op == "invoke" else -1]

    @property
    def incoming(self) -> list[tuple[Value, Block]]:
        return list(zip(self.operands, self.incoming_blocks, strict=True))

    def value_from(self, block: Block) -> Value:
        return self.operands[self.incoming_blocks.index(block)]

    def add_incoming(self, value: Value, block: Block) -> None:
        if self.op != "phi":
            raise IRError(f"only a phi has incoming values, unlike `{self}`")
        self.incoming_blocks += (block,)
        self.operands.append(value)
        self._use(value)

    def set_incoming(self, incoming: Sequence[tuple[Value, Block]]) -> None:
        self.set_operands([value for value, _ in incoming])
        self.incoming_blocks = tuple(block for _, block in incoming)

    def _use(self, value: Value) -> None:
        if not value.is_constant:
            value.users[self] = value.users.get(self, 0) + 1

    def set_operand(self, index: int, value: Value) -> None:
        self._use(value)
        old, self.operands[index] = self.operands[index], value
        if not old.is_constant:
            old.users[self] -= 1
            if not old.users[self]:
                del old.users[self]

    def set_operands(self, operands: Iterable[Value]) -> None:
        new = list(operands)
        for old in self.operands:
            old.users.pop(self, None)
        self.operands = new
        for value in new:
            self._use(value)

    def replace_operand(self, old: Value, new: Value) -> None:
        for index, operand in enumerate(self.operands):
            if operand is old:
                self.set_operand(index, new)

    def copy(self, operands: Iterable[Value] | None = None, type: Type | None = None) -> Instruction:
        """The same operation, in no block yet."""
        twin = Instruction(self.op, type or self.type, self.operands if operands is None else operands)
        fields = twin.__dict__
        for key, value in self.__dict__.items():
            if key not in _PLACE and key not in fields:
                fields[key] = value
        return twin

    def detach(self) -> None:
        """Takes it out of its block, to be inserted elsewhere."""
        before, after = self.previous, self.next
        if before:
            before.next = after
        else:
            self.block.first = after
        if after:
            after.previous = before
        else:
            self.block.last = before
        self.previous = self.next = None
        delattr(self, "run" if self.block.run else "block")

    def move_before(self, other: Instruction) -> None:
        if other is not self:
            block = self._destination(other)
            self.detach()
            block.insert(self, other)

    def move_after(self, other: Instruction) -> None:
        """After a phi means after all the phis of its block, and after its landing pad."""
        self._destination(other)
        following = other.next
        while following and following.op in ("phi", "landingpad"):
            following = following.next
        if following is None:
            raise IRError(f"nothing can follow `{other}`, which ends its block: use move_before()")
        if other is not self:
            self.move_before(following)

    def _destination(self, other: Instruction) -> Block:
        if self.op in TERMINATORS or self.op in ("phi", "landingpad"):
            raise IRError(f"`{self}` cannot move: a phi, a landing pad or a terminator belongs to its block's edges")
        if other.function is not self.function:
            raise IRError(f"`{self}` cannot move to another function: build a clone() there")
        return other.block

    def replace_with(self, replacement: Value) -> None:
        self.replace_uses(replacement)
        if isinstance(replacement, Instruction) and replacement.op is Op.PHI and replacement in self.users:
            replacement.replace_operand(self, replacement)  # it gets its own value back round a loop
        self.erase()

    def erase(self) -> None:
        if self.users:
            for user in self.used_by:
                if user is not self:
                    raise IRError(f"cannot erase `{self}`, which `{user}` still uses: call replace_with() instead")
            for record in [user for user in self.users if user is not self]:
                record.erase()
        self.set_operands(())
        self.detach()
        self.__class__ = Erased  # type: ignore[assignment]


_PLACE = frozenset({"block", "run", "previous", "next"})


class Erased(Value):
    """What an instruction becomes, so that any later use of it raises."""

    def __getattribute__(self, name: str) -> NoReturn:
        if name == "__class__":
            return Erased  # type: ignore[misc]
        raise IRError(f"this `{object.__getattribute__(self, 'op')}` instruction was erased, and cannot be used again")

    def __setattr__(self, name: str, value: object) -> None:
        getattr(self, name)

    def __repr__(self) -> str:
        return self.name


def _surviving(instructions: list[Instruction]) -> Iterator[Instruction]:
    return (instruction for instruction in instructions if type(instruction) is Instruction)


class Block(Value):
    first: Instruction | None = None
    last: Instruction | None = None
    walked: list[Instruction] | None = None  # see walking.py
    run: Run | None = None  # see runs.py

    def __init__(self, function: Function, name: str = "") -> None:
        super().__init__(LABEL, name)
        self.function = function

    def __repr__(self) -> str:
        return f"<block {self.name}>"

    def contents(self) -> list[Instruction]:
        """All that the block holds now, debug records too."""
        found, instruction = [], self.first
        while instruction:
            found.append(instruction)
            instruction = instruction.next
        return found

    def instructions(self, *ops: Op) -> Iterator[Instruction]:
        """Those that are here now, each once unless it is erased first, whatever changes meanwhile."""
        held = self.contents() if self.walked is None else _surviving(self.walked)
        return _surviving([i for i in held if (i.op in ops if ops else i.op != "#dbg")])

    @property
    def phis(self) -> list[Instruction]:
        found, instruction = [], self.first
        while instruction and instruction.op == "phi":
            found.append(instruction)
            instruction = instruction.next
        return found

    @property
    def landing_pad(self) -> Instruction | None:
        """Of a block that an invoke unwinds to."""
        instruction = self.first
        while instruction and instruction.op == "phi":
            instruction = instruction.next
        return instruction if instruction and instruction.op == "landingpad" else None

    @property
    def terminator(self) -> Instruction:
        if self.last is None or self.last.op not in TERMINATORS:
            raise IRError(f"block '{self.name}' has no terminator: end it with a branch, a return or unreachable")
        return self.last

    @property
    def successors(self) -> list[Block]:
        """One for each edge, so a block may stand twice."""
        last = self.last
        return [target for target in last.operands if type(target) is Block] if last else []

    @property
    def predecessors(self) -> list[Block]:
        """One for each edge, so a block may stand twice."""
        return [user.block for user, count in self.users.items() for _ in range(count)]

    def insert(self, instruction: Instruction, before: Instruction | None = None) -> Instruction:
        """Puts an instruction that is in no block before another, or last."""
        previous = before.previous if before else self.last
        if self.run:
            instruction.run = self.run
        else:
            instruction.block = self
        instruction.previous, instruction.next = previous, before
        if previous:
            previous.next = instruction
        else:
            self.first = instruction
        if before:
            before.previous = instruction
        else:
            self.last = instruction
        return instruction

    def rename_predecessor(self, old: Block, new: Block) -> None:
        for phi in self.phis:
            phi.incoming_blocks = tuple(new if block is old else block for block in phi.incoming_blocks)


class Global(Value):
    """A function or a variable. `users` has only the instructions that name it directly."""

    linkage = ""  # with visibility and the like: "internal", "external dso_local", ...
    suffix = ""  # section, comdat and the like, as LLVM spells them
    metadata: Sequence[tuple[str, Metadata]] = ()

    def __repr__(self) -> str:
        return f"@{self.name}"

    def attached(self, kind: str) -> Metadata | None:
        return next((node for name, node in self.metadata if name == kind), None)


class Variable(Global):
    alignment = 0
    attributes: tuple[str, ...] = ()

    def __init__(
        self, name: str, value_type: Type, initializer: Value | None, space: int = 0, read_only: bool = False
    ) -> None:
        super().__init__(pointer_type(space), name)
        self.value_type, self.initializer, self.space, self.read_only = value_type, initializer, space, read_only
        self.linkage = "internal" if initializer else "external"


class Function(Global):
    convention = ""
    unnamed_address = ""
    result_attributes: tuple[str, ...] = ()
    personality: Value | None = None  # the function that tells the unwinder what the landing pads catch
    is_new = False  # made by `Module.define`

    def __init__(self, module: Module, name: str, signature: FunctionType) -> None:
        super().__init__(POINTER, name)
        self.module, self.signature = module, signature
        self.arguments = [Argument(self, type) for type in signature.parameters]
        self.attributes: list[str] = []
        self.blocks: list[Block] = []

    @property
    def is_declaration(self) -> bool:
        return not self.blocks

    @property
    def is_kernel(self) -> bool:
        return self.convention == "spir_kernel"

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def add_block(self, name: str = "") -> Block:
        block = Block(self, name)
        self.blocks.append(block)
        return block

    def add_argument(self, type: Type, name: str = "") -> Argument:
        """Calls that exist are left as they are."""
        old = self.signature
        self.signature = function_type(old.result, (*old.parameters, type), old.variadic)
        self.arguments.append(Argument(self, type, name))
        return self.arguments[-1]

    def instructions(self, *ops: Op) -> Iterator[Instruction]:
        """Those that are here now, each once unless it is erased first, whatever changes meanwhile."""
        every = (instruction for block in self.blocks for instruction in block.contents())
        return _surviving([i for i in every if (i.op in ops if ops else i.op != "#dbg")])

    def clear(self) -> None:
        """Drops the body, which leaves a declaration."""
        for block in self.blocks:
            for instruction in block.contents():
                instruction.set_operands(())
        self.blocks, self.personality = [], None


class Module:
    def __init__(self) -> None:
        self.triple = ""
        self.data_layout = ""
        self.globals: dict[str, Global] = {}
        self.named_metadata: dict[str, Metadata] = {}  # each a tuple node
        self.other_lines: list[str] = []  # source_filename, module asm, comdats and aliases

    def __str__(self) -> str:
        from cruller.ir.printer import print_module

        return print_module(self)

    @property
    def functions(self) -> list[Function]:
        """The functions that have a body."""
        return [value for value in self.globals.values() if isinstance(value, Function) and value.blocks]

    @property
    def declarations(self) -> list[Function]:
        return [value for value in self.globals.values() if isinstance(value, Function) and not value.blocks]

    @property
    def variables(self) -> list[Variable]:
        return [value for value in self.globals.values() if isinstance(value, Variable)]

    def instructions(self, *ops: Op) -> Iterator[Instruction]:
        """Those that are here now, each once unless it is erased first, whatever changes meanwhile."""
        return _surviving([instruction for function in self.functions for instruction in function.instructions(*ops)])

    def function(self, name: str) -> Function:
        found = self.globals.get(name)
        if not isinstance(found, Function):
            raise IRError(f"the module has no function '{name}'")
        return found

    def declare(self, name: str, result: Type, parameters: Iterable[Type], variadic: bool = False) -> Function:
        """The function of this name, added if there is none. Giving it blocks defines it."""
        signature = function_type(result, parameters, variadic)
        found = self.globals.get(name)
        if found is None:
            found = self.globals[name] = Function(self, name, signature)
        if not isinstance(found, Function) or found.signature is not signature:
            other = found.signature if isinstance(found, Function) else "a variable"
            raise IRError(f"cannot declare '{name}' as {signature}: it is already {other}")
        return found

    def define(self, name: str, result: Type, parameters: Iterable[Type]) -> Function:
        """A new function with an empty entry block. Only this module can call it, unless it was declared before."""
        is_new = name not in self.globals
        function = self.declare(name, result, parameters)
        if function.blocks:
            raise IRError(f"cannot define '{name}': it has a body already")
        function.is_new, function.linkage = True, "internal" if is_new else ""
        function.add_block("entry")
        return function

    def unused_name(self, name: str) -> str:
        while name in self.globals:
            name = f"{name}.{len(self.globals)}"
        return name

    def add(self, value: Global) -> None:
        """Adds a function or a variable, under a new name if its own is taken."""
        value.name = self.unused_name(value.name)
        self.globals[value.name] = value
        if isinstance(value, Function):
            value.module = self

    def rename(self, value: Global, name: str) -> None:
        del self.globals[value.name]
        value.name = name
        self.add(value)

    def remove(self, value: Global) -> None:
        if isinstance(value, Function):
            value.clear()
        del self.globals[value.name]
