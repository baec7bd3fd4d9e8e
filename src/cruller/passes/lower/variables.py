"""Moves variables out of the code's own memory: `global` ones to the program's block, `local` ones to the group's.

    store i32 1, ptr addrspace(1) @count    =>    store i32 1, ptr addrspace(1) %ProgramVariable.128

Until then such variables are external, so that LLVM assumes nothing.
"""

from collections.abc import Iterable, Mapping

from cruller.frontend.calls import CONSTRUCTORS, constructors_of
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, Aggregate, Expression, Undefined, Zero, globals_in, integer
from cruller.ir.intrinsics import SCRATCH_PREFIX
from cruller.ir.ops import Op
from cruller.ir.parser import ModuleSource
from cruller.ir.types import CONSTANT, GLOBAL, I64, LOCAL, VOID, ArrayType, StructType, round_up
from cruller.ir.values import Function, Global, Instruction, Module, Value, Variable
from cruller.kernel.inputs import Input, LocalVariable, ProgramVariable, argument_for
from cruller.opencl.abi import ARENA_ALIGNMENT, INITIALIZER_KERNEL


def lay_out(variables: Iterable[Variable], least_alignment: int = 1) -> tuple[dict[str, int], int]:
    """Each variable's offset, and the size of them all."""
    offsets, end = {}, 0
    for variable in variables:
        offsets[variable.name] = round_up(end, max(variable.alignment, variable.value_type.alignment, least_alignment))
        end = offsets[variable.name] + max(variable.value_type.size, 1)
    return offsets, round_up(end, least_alignment)


def program_variables(source: ModuleSource) -> list[Variable]:
    """Those that all kernels share: the `global` ones, and constants that point to them or that they point to."""
    if not any(" addrspace(1) " in source.text[start:end] for start, end in source.variables.values()):
        return []
    variables = source.module(source.variables, bodies=False).variables
    shared = {variable.name for variable in variables if variable.space == GLOBAL and variable.name != CONSTRUCTORS}
    links: dict[str, list[str]] = {name: [] for name in source.variables}
    for name in source.variables:
        for other in source.references(name) & links.keys():
            links[name].append(other)
            links[other].append(name)
    pending = list(shared)
    while pending:
        fresh = set(links[pending.pop()]) - shared
        shared |= fresh
        pending += fresh
    place = {name: index for index, name in enumerate(source.variables)}
    return sorted((each for each in variables if each.name in shared), key=lambda each: place[each.name])


def initializer_kernel(source: ModuleSource) -> Function:
    """A kernel that gives the program's zeroed variables their first values, and runs their constructors."""
    names, constructors = [variable.name for variable in program_variables(source)], constructors_of(source)
    module = source.module([*names, *constructors])
    kernel = module.declare(INITIALIZER_KERNEL, VOID, ())
    build = Builder(kernel.add_block())
    pending: list[tuple[Value, Value | None]] = []
    for variable in (each for each in module.variables if each.name in names):
        pending.append((variable, variable.initializer))
    while pending:
        address, value = pending.pop()
        if value is None or isinstance(value, Zero | Undefined):
            continue
        type = value.type
        if not isinstance(type, ArrayType | StructType):
            build.store(value, address, 1)
        elif isinstance(value, Aggregate) and any(globals_in(value)):
            pending += [(build.gep(type, address, 0, index), member) for index, member in enumerate(value.operands)]
        else:
            module.add(image := Variable("first_value", type, value, CONSTANT, read_only=True))
            name = f"llvm.memcpy.p{address.type.space}.p{CONSTANT}.i64"  # type: ignore[attr-defined]
            build.call_named(name, VOID, address, image, integer(I64, type.size), FALSE)
    for name in constructors:
        build.call(module.function(name))
    build.ret()
    return kernel


def make_external(module: Module, shared: Iterable[str]) -> None:
    names = set(shared)
    for variable in module.variables:
        variable.suffix = ""
        if variable.name in names or variable.space == LOCAL:
            variable.initializer, variable.linkage, variable.read_only = None, "external", False
        else:
            variable.linkage = "internal"


def expand_constant_expressions(function: Function) -> None:
    """Turns addresses that are worked out in constants into instructions, at the function's entry."""
    build = Builder.at_start(function.entry)

    def expand(value: Value) -> Value:
        if isinstance(value, Aggregate) and any(globals_in(value)):
            result: Value = Undefined(value.type, "poison")
            for index, member in enumerate(value.operands):
                result = build.with_member(result, index, expand(member))
            return result
        if not isinstance(value, Expression):
            return value
        instruction = Instruction(value.op, value.type, [expand(operand) for operand in value.operands])
        if value.op is Op.GEP:
            instruction.element_type = value.element_type
        return build.insert(instruction)

    for instruction in function.instructions():
        if any(isinstance(operand, Aggregate | Expression) for operand in instruction.operands):
            instruction.set_operands([expand(operand) for operand in instruction.operands])


def take_variables_as_arguments(
    module: Module, kind: type[ProgramVariable | LocalVariable], offsets: Mapping[str, int]
) -> None:
    """The functions' constant expressions must have been expanded."""
    for name, offset in offsets.items():
        if variable := module.globals.get(name):
            replace_by_input(module, variable, kind(offset))


def replace_by_input(module: Module, variable: Global, input: Input) -> None:
    for user in list(variable.users):
        user.replace_operand(variable, argument_for(user.function, input, variable.type))
    module.remove(variable)


def scratch_variables(module: Module) -> list[Variable]:
    """The builtins' own `local` variables, which do not count against the kernel's."""
    return [each for each in module.variables if each.space == LOCAL and each.name.startswith(SCRATCH_PREFIX)]


def place_local_variables(module: Module) -> None:
    """The kernel's own start the group's local memory."""
    scratch = scratch_variables(module)
    own = (each for each in module.variables if each.space == LOCAL and each not in scratch)
    take_variables_as_arguments(module, LocalVariable, lay_out(own, ARENA_ALIGNMENT)[0])
