"""Functions, their blocks and the branches between those."""

from cruller.frontend.spirv.calls import CONVENTION, FUNCTION_ATTRIBUTES
from cruller.frontend.spirv.linkage import add_global, linkage_of
from cruller.frontend.spirv.memory import declared_alignment
from cruller.frontend.spirv.reader import Body, Declared, Decoration, Place, Reader, computes, pointee, reads
from cruller.frontend.spirv.types import sized
from cruller.frontend.spirv.words import Refusal, require
from cruller.ir.builder import Builder
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.types import I1, POINTER, VOID, FunctionType, PointerType, Type, bit_width
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.ir.verifier import verify_function

_BY_VALUE, _NO_ALIAS, NO_WRITE = 2, 4, 6  # attributes of parameters
_MOST_BYTES_BY_VALUE = 1 << 32  # LLVM's limit
_MAX_PARAMETER_NAME = 128
_UNROLL, _DONT_UNROLL, _PARTIAL_COUNT = 1, 2, 0x100


def declare_function(reader: Reader) -> None:
    """Reads an OpFunction ahead of all bodies, since a call may come first. Hints about inlining are dropped:
    a compiler at -O0 forbids it everywhere."""
    result, reader.result_id, _, type = reader.type(), reader.words.word(), reader.words.word(), reader.type()
    if not isinstance(type.ir, FunctionType) or type.ir.result is not result.ir:
        raise Refusal("its type must be that of a function with its result type")
    function = Function(reader.module, "", type.ir)
    function.convention, function.attributes = CONVENTION, list(FUNCTION_ATTRIBUTES)
    add_global(reader, function)
    reader.functions[reader.claim(reader.result_id)] = function, type
    reader.body = Body(function, reader.result_id, type.parts[1:])
    reader.parameter_ids[reader.result_id] = []


def declare_parameter(reader: Reader) -> None:
    body, type = reader.function_body, reader.type()
    id = reader.result_id = reader.words.word()
    ids = reader.parameter_ids[body.result_id]
    require(len(ids) < len(body.parameters), "the function's type has fewer parameters")
    argument, attributes = body.function.arguments[len(ids)], reader.parameter_attributes.get(id, ())
    ids.append(id)
    argument.name = reader.names.get(id, "")[:_MAX_PARAMETER_NAME]
    if isinstance(argument.type, PointerType):
        if _BY_VALUE in attributes:
            require(argument.type is POINTER, "a pointer that is passed by value must be private")
            argument.by_value = passed_by_value(sized(pointee(type)).ir)
            reader.spend(len(argument.by_value.text))
        if _NO_ALIAS in attributes or reader.decoration(Decoration.RESTRICT):
            argument.attributes.append("noalias")
        if alignment := declared_alignment(reader):
            argument.attributes.append(f"align {alignment}")


@reads(Place.MODULE, Function=54)
def _begin_function(reader: Reader) -> None:
    reader.words.word()
    id = reader.words.word()
    function, type = reader.functions[id]
    require(len(reader.parameter_ids[id]) == len(function.arguments), "the function's type has more parameters")
    reader.body = Body(function, id, type.parts[1:])


@computes(Place.ANYWHERE, FunctionParameter=55)
def _parameter(reader: Reader, result: Declared) -> Value:
    body = reader.function_body
    require(not body.function.blocks, "it must come before the function's first block")
    body.next_parameter += 1
    reader.result_alignment = declared_alignment(reader)
    return body.function.arguments[body.next_parameter - 1]


@reads(Place.ANYWHERE, Label=248)
def _label(reader: Reader) -> None:
    body, block = reader.function_body, reader.block()
    if not body.function.blocks:
        file, line = reader.function_starts[body.result_id]
        name = source_name(reader, body.result_id)
        reader.build = Builder(block, location=reader.lines.begin_function(body.function, name, file, line))
    body.function.blocks.append(block)
    reader.build.move_to(block)
    reader.in_block = True


def source_name(reader: Reader, id: int) -> str:
    return reader.names.get(id) or linkage_of(reader, id).name or reader.kernel_names.get(id) or f"%{id}"


@reads(Place.ANYWHERE, FunctionEnd=56)
def _end_function(reader: Reader) -> None:
    body = reader.function_body
    function, name = body.function, source_name(reader, body.result_id)[:80]
    imported = linkage_of(reader, body.result_id).imported
    require(imported == function.is_declaration, f"the function {name!r} must either be imported or have a body")
    end = reader.words
    for phi, reader.words in body.phis:
        _complete_phi(reader, phi)
    reader.words = end
    for instruction in body.optional[::-1]:
        if not instruction.users:
            instruction.erase()
    if function.blocks:
        verify_function(function)
    reader.body = None


@computes(Phi=245)
def _phi(reader: Reader, result: Declared) -> Value:
    phi = reader.build.phi(sized(result).ir)
    reader.function_body.phis.append((phi, reader.words))
    return phi


def _complete_phi(reader: Reader, phi: Instruction) -> None:
    """SPIR-V has one value for each parent, and the IR one for each edge."""
    given: dict[Block, Value] = {}
    while reader.words.left:
        pair = reader.words.copy()
        pair.word()
        parent = reader.look_up(reader.function_body.blocks, "a block", pair.word())
        if parent.last:
            # An operand that is code, such as a literal sampler, is made at the end of its parent.
            reader.build, reader.in_block = Builder.before(parent.terminator), True
            given[parent] = reader.value(phi.type)
        reader.words = pair
    reader.in_block = False
    edges = phi.block.predecessors
    reader.spend(32 * len(edges))
    require(edges and set(edges) == set(given), "it needs one value for each block that branches to its own")
    phi.set_incoming([(given[parent], parent) for parent in edges])


@computes(FunctionCall=57)
def _call(reader: Reader, result: Declared) -> Value:
    function = reader.look_up(reader.functions, "a function")[0]
    require(reader.words.left == len(function.arguments), f"the function takes {len(function.arguments)} arguments")
    reader.spend(len(function.name) + sum(len(each.by_value.text) for each in function.arguments if each.by_value))
    return call_with(reader.build, function, [reader.value(argument.type) for argument in function.arguments])


def passed_by_value(type: Type) -> Type:
    require(type.size < _MOST_BYTES_BY_VALUE, "a parameter that is passed by value must be smaller than 4 GiB")
    return type


def call_with(build: Builder, function: Function, arguments: list[Value]) -> Instruction:
    """A struct that is passed by value keeps its alignment."""
    call = build.call(function, *arguments)
    call.argument_attributes = tuple(
        (f"byval({each.by_value})", *(word for word in each.attributes if word != "noalias")) if each.by_value else ()
        for each in function.arguments
    )
    return call


@reads(Place.BLOCK, SelectionMerge=247)
def _selection_merge(reader: Reader) -> None:
    reader.block()


@reads(Place.BLOCK, LoopMerge=246)
def _loop_merge(reader: Reader) -> None:
    reader.block(), reader.block()
    control, parameters = reader.words.word(), reader.words.rest()
    if control & _DONT_UNROLL:
        hint = '!"llvm.loop.unroll.disable"'
    elif control & _PARTIAL_COUNT and parameters:
        hint = f'!"llvm.loop.unroll.count", i32 {min(max(parameters[-1], 1), 1024)}'
    elif control & _UNROLL:
        hint = '!"llvm.loop.unroll.enable"'
    else:
        return
    nodes = [Metadata.of(f"!{{{hint}}}")]
    nodes.append(Metadata("distinct !{!1, !0}", nodes.__getitem__))
    reader.function_body.loop_hints[reader.build.block] = nodes[1]


@reads(Place.BLOCK, Branch=249, BranchConditional=250, Switch=251, Return=253, ReturnValue=254, Unreachable=255)
def _terminator(reader: Reader) -> None:
    build, body = reader.build, reader.function_body
    match reader.name:
        case "Branch":
            terminator = build.branch(reader.block())
        case "BranchConditional":
            terminator = build.branch_if(reader.value(I1), reader.block(), reader.block())
        case "Switch":
            terminator = _switch(reader)
        case "Return":
            require(body.function.signature.result is VOID, "the function must return a value")
            terminator = build.ret()
        case "ReturnValue":
            terminator = build.ret(reader.value(body.function.signature.result))
        case _:
            terminator = build.unreachable()
    # Only a loop's back edges come after its header, and LLVM looks for its hints on those.
    for target in terminator.operands if body.loop_hints and terminator.op is Op.BR else ():
        if isinstance(target, Block) and target in body.loop_hints:
            terminator.metadata = {"llvm.loop": body.loop_hints[target]}
    reader.in_block = False


def _switch(reader: Reader) -> Instruction:
    selector, default, cases = reader.integers(1), reader.block(), dict[int, Block]()
    while reader.words.left:
        number = reader.words.number(bit_width(selector.type))
        require(number not in cases, f"the case {number} stands twice")
        cases[number] = reader.block()
    return reader.build.switch(selector, default, list(cases.items()))


@reads(Place.ANYWHERE, Line=8)
def _line(reader: Reader) -> None:
    """A line holds until the next. Producers leave some instructions without, such as calls of builtins."""
    file, line, column = reader.look_up(reader.strings, "a string"), reader.words.word(), reader.words.word()
    if reader.body and reader.body.function.blocks and line:
        reader.build.location = reader.lines.location(file, line, column)
