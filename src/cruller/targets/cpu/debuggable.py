"""Code for the debugger. Nothing is optimised or inlined, and each work-item is an ordinary call on a stack of its own.

    x = get_global_id(0);    =>    while (cue(LINE, 7)) {}    the driver may run other items meanwhile
                                   x = stage->global_id[0];

It has the same builtins and roundings as every other variant, and so gives the same bits.
"""

from collections.abc import Iterator

from cruller.ir import intrinsics
from cruller.ir.builder import Builder, split_block
from cruller.ir.constants import FALSE, integer, zero
from cruller.ir.metadata import KERNEL_BODY_PREFIX, Metadata
from cruller.ir.ops import Op
from cruller.ir.types import (
    GLOBAL,
    I8,
    I32,
    I64,
    LOCAL,
    POINTER,
    PRIVATE,
    VOID,
    PointerType,
    Type,
    array_type,
    bit_width,
    function_type,
    int_type,
)
from cruller.ir.values import Argument, Function, Instruction, Module, Value, Variable
from cruller.kernel import prepare
from cruller.kernel.request import Code, Machine, Request
from cruller.opencl.abi import ARENA_ALIGNMENT, ENTRY_SYMBOL, LOCK_STEP_ITEMS, ArgumentKind, CodeInfo, Launch
from cruller.opencl.debugging import Cue, Stage
from cruller.passes.lower.extremes import lower_atomic_extremes
from cruller.passes.lower.make_safe import remove_unset_fills
from cruller.passes.lower.variables import expand_constant_expressions
from cruller.passes.runner import Runner
from cruller.targets.cpu import item
from cruller.targets.cpu.emit.estimates import lower_estimates
from cruller.targets.cpu.emit.library import make_library
from cruller.targets.cpu.state import CpuKernel

_PREPARATION = (
    *(prepare.find_sharing, prepare.link_builtins, prepare.find_facts, prepare.make_safe),
    *(prepare.fuse_multiply_adds, item.adapt_to_cpu, item.mark_lock_step),
)
_OF_THE_ITEM = {
    intrinsics.GLOBAL_ID: Stage.global_id,
    intrinsics.LOCAL_ID: Stage.local_id,
    intrinsics.GROUP_ID: Stage.group_id,
    intrinsics.LOCAL_SIZE: Stage.local_size,
}
_OF_THE_LAUNCH = {
    intrinsics.GLOBAL_SIZE: Launch.global_size,
    intrinsics.ENQUEUED_LOCAL_SIZE: Launch.local_size,
    intrinsics.GROUP_COUNT: Launch.group_count,
    intrinsics.GLOBAL_OFFSET: Launch.global_offset,
    intrinsics.WORK_DIM: Launch.work_dim,
    intrinsics.PRINT_BUFFER: Launch.print_buffer,
    intrinsics.CHECKER: Launch.checker,
}
_CUES = {
    intrinsics.BARRIER: Cue.BARRIER,
    intrinsics.SUB_GROUP_BARRIER: Cue.MEETING,
    intrinsics.LOCK_STEP: Cue.MEETING,
    intrinsics.SUB_GROUP_BALLOT: Cue.BALLOT,
    intrinsics.SUB_GROUP_SHUFFLE: Cue.SHUFFLE,
}
_ANY_SIZE = 1 << 40


class _Unoptimized(CpuKernel):
    @property
    def is_quick(self) -> bool:
        return True


def make_debuggable(request: Request, machine: Machine) -> Code:
    """`info.step[0]` is the number of neighbouring items that go through the code together, or 0."""
    kernel, runner = _Unoptimized(request, machine), Runner()
    module, name = kernel.module, request.signature.name
    request.source.load(module, kernel.variable_offsets)
    own = [function for function in module.functions if function.attached("dbg")]
    runner.run(_PREPARATION, kernel)
    remove_unset_fills(module, _ANY_SIZE)
    lower_estimates(module, kernel.processor)
    lower_atomic_extremes(module)
    lowering = _Lowering(module)
    lowering.make_plain(kernel.variable_offsets)
    for function in own:
        lowering.cue_lines(function)
    body = module.globals.get(f"function.{KERNEL_BODY_PREFIX}{name}")
    lowering.define_entry(request, body if isinstance(body, Function) else kernel.function)
    lowering.define_intrinsics()
    kernel.llvm_passes = ("global_dead_code_eliminate",)
    together = LOCK_STEP_ITEMS if kernel.sharing.relies_on_lock_step else 0
    together = kernel.traits.sub_group_size if kernel.facts.has_sub_groups else together
    return Code(make_library(kernel, runner), CodeInfo(kernel.facts.code_flags, step=(together, 0, 0)))


class _Lowering:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.launch, self.arena, self.stage, self.variables = (
            Variable(f"cruller.{name}", POINTER, zero(POINTER)) for name in ("launch", "arena", "stage", "variables")
        )
        self.locals = [each for each in module.variables if each.space == LOCAL]
        self.cue = module.define("cruller.cue", I64, [I32, I64, I64])

    def make_plain(self, shared: dict[str, int]) -> None:
        """One group runs at a time, so its `local` variables can be the library's own."""
        module = self.module
        for function in (*module.functions, *module.declarations):
            function.convention = ""
        for function in module.functions:
            function.attributes = ["noinline", "optnone", "nounwind", '"frame-pointer"="all"']
            function.linkage, function.suffix = "internal", ""
            module.rename(function, f"function.{function.name}" if function is not self.cue else function.name)
            expand_constant_expressions(function)
            for call in function.instructions(Op.CALL):
                call.convention, call.attributes, call.flags = "", (), ()
        for variable in module.variables:
            variable.linkage, variable.suffix = "internal", ""
            if variable.name in shared:
                self._move_to_program(variable, shared[variable.name])
            elif variable.space == LOCAL:
                variable.initializer, variable.alignment = zero(variable.value_type), ARENA_ALIGNMENT
        for variable in (self.launch, self.arena, self.stage, self.variables):
            module.add(variable)

    def _move_to_program(self, variable: Variable, offset: int) -> None:
        for function in {user.function for user in variable.used_by}:
            build = Builder(function.entry, function.entry.first)
            address = build.offset(build.load(POINTER, self.variables), offset)
            address = build.cast(Op.ADDRSPACECAST, address, variable.type)
            for user in [each for each in variable.used_by if each.function is function]:
                user.replace_operand(variable, address)
        if (described := variable.attached("dbg")) and (name := described.node("var")):
            place = f"!DIExpression(DW_OP_deref, DW_OP_plus_uconst, {offset})"
            moved = Metadata.of(f"!DIGlobalVariableExpression(var: !0, expr: {place})", name)
            self.variables.metadata = [*self.variables.metadata, ("dbg", moved)]
        self.module.remove(variable)

    def cue_lines(self, function: Function) -> None:
        """Also after each finding of the checker. New blocks go beside the old, so that lines stay in their order."""
        places, order = list(_line_starts(function)), {block: [block] for block in function.blocks}
        homes = [place.block for place, _ in places]
        for number, ((place, location), home) in enumerate(zip(places, homes, strict=True)):
            head, rest, again = place.block, split_block(place), function.add_block()
            head.terminator.erase()
            for block in (head, again):
                build = Builder(block, location=location)
                build.branch_if(build.is_zero(build.call(self.cue, Cue.LINE, number, 0)), rest, again)
            order[home] += [again, rest]
        function.blocks = [block for blocks in order.values() for block in blocks]

    def define_entry(self, request: Request, kernel: Function) -> None:
        entry = self.module.declare(ENTRY_SYMBOL, VOID, [POINTER] * 3)
        build, (launch, arena, _) = Builder(entry.add_block()), entry.arguments
        for variable, value in zip((self.launch, self.arena, self.stage), entry.arguments, strict=True):
            build.store(value, variable)
        build.store(build.load(POINTER, build.offset(launch, Launch.variables.offset)), self.variables)
        block = build.load(POINTER, build.offset(launch, Launch.arguments.offset))
        values = [
            _argument(build, argument, each.kind, build.offset(block, each.offset), arena)
            for argument, each in zip(kernel.arguments, request.signature.parameters, strict=True)
        ]
        build.call(kernel, *values)
        build.call(self.cue, Cue.END, 0, 0)
        build.ret()

    def _field(self, build: Builder, record: Variable, offset: Value | int, type: Type = I64) -> Value:
        return build.load(type, build.offset(build.load(POINTER, record), offset))

    def define_intrinsics(self) -> None:
        build = Builder(self.cue.entry)
        caller = build.call_named("llvm.returnaddress", POINTER, integer(I32, 0))
        build.ret(
            _call_pointer(build, self._field(build, self.stage, Stage.cue.offset, POINTER), *self.cue.arguments, caller)
        )
        for function in (
            each for each in self.module.declarations if each.users and each.name.startswith(intrinsics.PREFIX)
        ):
            function.linkage, function.attributes = "internal", ["noinline", "nounwind"]
            build = Builder(function.add_block())
            result = self._meaning(build, function)
            build.ret(result if function.signature.result is not VOID else None)

    def _meaning(self, build: Builder, function: Function) -> Value | None:
        name, type, arguments = function.name, function.signature.result, function.arguments
        if field := _OF_THE_ITEM.get(name) or _OF_THE_LAUNCH.get(name):
            step = build.mul(build.resize(arguments[0], I64), I64.size) if arguments else zero(I64)
            return self._field(
                build, self.stage if name in _OF_THE_ITEM else self.launch, build.add(step, field.offset), type
            )
        if name == intrinsics.ASK_DRIVER:
            ask, command = (
                self._field(build, self.launch, each.offset, POINTER) for each in (Launch.ask_driver, Launch.command)
            )
            return _call_pointer(build, ask, command, *arguments)
        if name == intrinsics.ADDRESS_SPACE:
            return self._address_space(build, build.cast(Op.PTRTOINT, arguments[0], I64))
        cue = _CUES.get(name) or _CUES.get(name.rpartition(".")[0])
        if cue is None:
            return None
        words = [build.resize(build.bitcast(each, int_type(bit_width(each.type))), I64) for each in arguments]
        answer = build.call(self.cue, cue, *words, *[0] * (2 - len(words)))
        return None if type is VOID else build.bitcast(build.resize(answer, int_type(bit_width(type))), type)

    def _address_space(self, build: Builder, address: Value) -> Value:
        def lies_in(start: Value, size: Value | int) -> Value:
            number = build.cast(Op.PTRTOINT, start, I64) if isinstance(start.type, PointerType) else start
            return build.compare("ult", build.sub(address, number), size)

        is_local = lies_in(build.load(POINTER, self.arena), self._field(build, self.launch, Launch.local_bytes.offset))
        for variable in self.locals:
            is_local = build.or_(is_local, lies_in(variable, variable.value_type.size))
        stacks = (self._field(build, self.stage, each.offset) for each in (Stage.stacks, Stage.stack_bytes))
        return build.select(is_local, LOCAL, build.select(lies_in(*stacks), PRIVATE, integer(I32, GLOBAL)))


def _line_starts(function: Function) -> Iterator[tuple[Instruction, Metadata]]:
    for block in function.blocks:
        line, finding = None, None
        for each in block.instructions():
            position = each.position
            if finding:
                yield each, finding
            elif each.location and position and position.line and each.op not in (Op.PHI, Op.ALLOCA):
                if (position.file, position.line) != line:
                    yield each, each.location
                line = position.file, position.line
            finding = each.location if each.callee_name.endswith("slow_path") and not each.users else None


def _argument(build: Builder, argument: Argument, kind: ArgumentKind, address: Value, arena: Value) -> Value:
    if kind is ArgumentKind.LOCAL:
        return build.cast(Op.ADDRSPACECAST, build.offset(arena, build.load(I64, address, 1)), argument.type)
    if kind is ArgumentKind.IMAGE:
        return build.cast(Op.ADDRSPACECAST, address, argument.type)
    if not argument.by_value:
        return build.load(argument.type, address, 1)
    copy = build.alloca(array_type(I8, argument.by_value.size), ARENA_ALIGNMENT)
    build.call_named("llvm.memcpy.p0.p0.i64", VOID, copy, address, integer(I64, argument.by_value.size), FALSE)
    return copy


def _call_pointer(build: Builder, function: Value, *arguments: Value) -> Value:
    call = build.emit(Op.CALL, I64, *arguments, function)
    call.element_type = function_type(I64, [each.type for each in arguments])
    return call
