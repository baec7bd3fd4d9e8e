"""What each operation asks of its operands' types, its flags and its other fields. A rule gives what is wrong."""

from collections.abc import Callable

from cruller.ir.constants import Aggregate, Constant, Integer, Undefined, Zero, members
from cruller.ir.ops import CASTS, FAST_MATH_FLAGS, FLOAT_BINARY, INTEGER_BINARY, Op
from cruller.ir.types import (
    I1,
    I32,
    LABEL,
    METADATA,
    POINTER,
    VOID,
    ArrayType,
    FloatType,
    FunctionType,
    IntType,
    NumberType,
    PointerType,
    StructType,
    Type,
    VectorType,
    bit_width,
    member_count,
    member_type,
    vector_type,
)
from cruller.ir.values import Function, Global, Instruction

_Kinds = tuple[type[Type], ...]

_INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_ORDERED = ("oeq", "one", "olt", "ole", "ogt", "oge")
_FLOAT_PREDICATES = (*_ORDERED, *(f"u{name[1:]}" for name in _ORDERED), "ord", "uno", "true", "false")
_INTEGER_UPDATES = ("add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "uinc_wrap", "udec_wrap")
_FLOAT_UPDATES = ("fadd", "fsub", "fmax", "fmin", "fmaximum", "fminimum")
_READS, _WRITES = ("monotonic", "acquire", "seq_cst"), ("monotonic", "release", "seq_cst")
_UPDATES = (*_READS, "release", "acq_rel")
_ORDERINGS = {
    Op.LOAD: {"", "unordered", *_READS},
    Op.STORE: {"", "unordered", *_WRITES},
    Op.ATOMICRMW: set(_UPDATES),
    Op.CMPXCHG: {f"{success} {failure}" for success in _UPDATES for failure in _READS},
    Op.FENCE: set(_UPDATES) - {"monotonic"},
}
_FLAGS: dict[Op, set[str]] = {
    **{op: {"nsw", "nuw"} for op in (Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.TRUNC)},
    **{op: {"exact"} for op in (Op.UDIV, Op.SDIV, Op.LSHR, Op.ASHR)},
    **{op: {"volatile"} for op in (Op.LOAD, Op.STORE, Op.ATOMICRMW)},
    **{op: {"nneg"} for op in (Op.ZEXT, Op.UITOFP)},
    Op.OR: {"disjoint"},
    Op.ICMP: {"samesign"},
    Op.GEP: {"inbounds", "nusw", "nuw"},
    Op.CMPXCHG: {"volatile", "weak"},
    Op.CALL: {"tail", "musttail", "notail"},
    Op.LANDINGPAD: {"cleanup"},
}
_TAKE_FAST_MATH = FLOAT_BINARY | {Op.FNEG, Op.FPTRUNC, Op.FPEXT, Op.SELECT, Op.PHI, Op.CALL, Op.INVOKE}
# The kinds of the operand and the result, and the sign of the change in width, if that matters.
_CASTS: dict[Op, tuple[type, type, int]] = {
    Op.TRUNC: (IntType, IntType, -1),
    Op.ZEXT: (IntType, IntType, 1),
    Op.SEXT: (IntType, IntType, 1),
    Op.FPTRUNC: (FloatType, FloatType, -1),
    Op.FPEXT: (FloatType, FloatType, 1),
    Op.FPTOUI: (FloatType, IntType, 0),
    Op.FPTOSI: (FloatType, IntType, 0),
    Op.UITOFP: (IntType, FloatType, 0),
    Op.SITOFP: (IntType, FloatType, 0),
    Op.PTRTOINT: (PointerType, IntType, 0),
    Op.INTTOPTR: (IntType, PointerType, 0),
    Op.ADDRSPACECAST: (PointerType, PointerType, 0),
}


def broken_type_rule(instruction: Instruction) -> str | None:
    op, types = instruction.op, [operand.type for operand in instruction.operands]
    counts, rule = _RULES[op]
    if counts and len(types) not in counts:
        return f"{op} takes {' or '.join(map(str, counts))} operands, not {len(types)}"
    if VOID in types:
        return f"operand {types.index(VOID)} has no value: its type is void"
    if LABEL in types and op not in (Op.BR, Op.SWITCH, Op.INDIRECTBR, Op.INVOKE):
        return f"operand {types.index(LABEL)} is a block, not a value"
    if instruction.alignment & (instruction.alignment - 1):
        return f"an alignment must be a power of two, not {instruction.alignment}"
    return rule(instruction, types) or (_flags(instruction) if instruction.flags else None)


def _holds_data(type: Type) -> bool:
    return type not in (VOID, LABEL, METADATA) and not isinstance(type, FunctionType)


def _gives(instruction: Instruction, type: Type) -> str | None:
    return None if instruction.type is type else f"it gives {type}, not {instruction.type}"


def _flags(instruction: Instruction) -> str | None:
    op, type = instruction.op, instruction.type
    inner = type.fields[0] if isinstance(type, StructType) and len(set(type.fields)) == 1 else type
    is_real = op is Op.FCMP or (op in _TAKE_FAST_MATH and isinstance(inner.scalar, FloatType))
    for flag in instruction.flags:
        if flag not in _FLAGS.get(op, ()) and not (is_real and flag in FAST_MATH_FLAGS):
            return f"the flag '{flag}' does not apply to {op} of {type}"
    return None


def _arithmetic(instruction: Instruction, types: list[Type]) -> str | None:
    op = instruction.op
    if types[0] is not types[-1]:
        return f"its operands have different types, {types[0]} and {types[-1]}: cast one of them"
    wanted = IntType if op in INTEGER_BINARY else IntType | PointerType if op is Op.ICMP else FloatType
    if not isinstance(types[0].scalar, wanted):
        return f"{op} does not apply to {types[0]}"
    if op not in (Op.ICMP, Op.FCMP):
        return _gives(instruction, types[0])
    predicates = _INTEGER_PREDICATES if op is Op.ICMP else _FLOAT_PREDICATES
    if instruction.predicate not in predicates:
        return f"the predicate of {op} must be one of {', '.join(predicates)}"
    return _gives(instruction, types[0].with_scalar(I1))


def _cast(instruction: Instruction, types: list[Type]) -> str | None:
    op, source, target = instruction.op, types[0], instruction.type
    if op is Op.BITCAST:
        are_numbers = isinstance(source.scalar, NumberType) and isinstance(target.scalar, NumberType)
        fits = are_numbers and bit_width(source) * source.lanes == bit_width(target) * target.lanes
        fits |= source is target and isinstance(source.scalar, PointerType)
    else:
        source_kind, target_kind, growth = _CASTS[op]
        fits = isinstance(source.scalar, source_kind) and isinstance(target.scalar, target_kind)
        fits = fits and source is not target and source.with_scalar(target.scalar) is target
        fits = fits and (not growth or growth * (bit_width(target) - bit_width(source)) > 0)
    return None if fits else f"{op} cannot turn {source} into {target}"


def _select(instruction: Instruction, types: list[Type]) -> str | None:
    if types[0] not in (I1, types[1].with_scalar(I1)) or types[1] is not types[2]:
        return f"it needs an i1 condition and two values of one type, not {', '.join(map(str, types))}"
    return _gives(instruction, types[1])


def _same_as_operands(instruction: Instruction, types: list[Type]) -> str | None:
    if not _holds_data(instruction.type):
        return f"its type cannot be {instruction.type}"
    other = next((type for type in types if type is not instruction.type), None)
    return f"its operands must have its own type, {instruction.type}, not {other}" if other else None


def _call(call: Instruction, types: list[Type]) -> str | None:
    signature = call.element_type
    if not types or not isinstance(types[-1], PointerType) or not isinstance(signature, FunctionType):
        return "a call needs a function to call: build it with Builder.call()"
    given = tuple(types[:-1][: len(signature.parameters)] if signature.variadic else types[:-1])
    if given != signature.parameters:
        return f"the arguments ({', '.join(map(str, types[:-1]))}) do not match the callee's type, {signature}"
    callee = call.operands[-1]
    if not isinstance(callee, Function) and callee.type is not POINTER:
        return f"the callee is a {callee.type}, and code is reached only through a {POINTER}"
    if isinstance(callee, Function) and callee.name.startswith("llvm."):
        for argument, value in zip(callee.arguments, call.operands, strict=False):
            if "immarg" in argument.attributes and not isinstance(value, Constant):
                return f"argument {callee.arguments.index(argument)} of {callee.name} must be a constant"
    return _gives(call, signature.result)


def _invoke(invoke: Instruction, types: list[Type]) -> str | None:
    if types[-3:-1] != [LABEL, LABEL]:
        return "it needs a block to return to and a block to unwind to"
    return _call(invoke, [*types[:-3], types[-1]])


def _landing_pad(pad: Instruction, types: list[Type]) -> str | None:
    if not all(isinstance(clause, Constant | Global) for clause in pad.operands):
        return "what it catches must be constants"
    return _unwinding(pad, types) if types or pad.flags else "it must catch something, or be a cleanup"


def _unwinding(instruction: Instruction, _: list[Type]) -> str | None:
    return None if instruction.function.personality else "only a function with a personality can handle exceptions"


def _element(instruction: Instruction, types: list[Type]) -> str | None:
    if not isinstance(types[0], VectorType) or not isinstance(types[-1], IntType):
        return f"it needs a vector and an integer index, not {types[0]} and {types[-1]}"
    if instruction.op is Op.EXTRACTELEMENT:
        return _gives(instruction, types[0].element)
    return _gives(instruction, types[0]) if types[1] is types[0].element else f"{types[0]} cannot hold {types[1]}"


def _shuffle(instruction: Instruction, types: list[Type]) -> str | None:
    if not isinstance(types[0], VectorType) or types[0] is not types[1]:
        return f"it needs two vectors of one type, not {types[0]} and {types[1]}"
    lanes, limit = instruction.operands[2], 2 * types[0].count
    if not isinstance(lanes, Aggregate | Zero | Undefined) or types[2] is not vector_type(I32, types[2].lanes):
        return "its indices must be a constant vector of i32"
    if not all(isinstance(i, Undefined) or (isinstance(i, Integer) and i.value < limit) for i in members(lanes)):
        return f"its indices must be below {limit}"
    return _gives(instruction, vector_type(types[0].element, types[2].lanes))


def _member(instruction: Instruction, types: list[Type]) -> str | None:
    type = types[0]
    for index in instruction.indices or (-1,):
        if not isinstance(type, StructType | ArrayType) or not 0 <= index < member_count(type):
            return f"{type} has no member {index}"
        type = member_type(type, index)
    if instruction.op is Op.EXTRACTVALUE:
        return _gives(instruction, type)
    return _gives(instruction, types[0]) if types[1] is type else f"the member's type is {type}, not {types[1]}"


def _alloca(instruction: Instruction, types: list[Type]) -> str | None:
    if types and not isinstance(types[0], IntType):
        return f"a count must be an integer, not {types[0]}"
    return None if _holds_data(instruction.element_type) else f"memory cannot hold {instruction.element_type}"


def _address_arithmetic(instruction: Instruction, types: list[Type]) -> str | None:
    if not types or not isinstance(types[0].scalar, PointerType):
        return "its first operand must be a pointer"
    if not all(isinstance(type.scalar, IntType) for type in types[1:]):
        return "its indices must be integers"
    type = instruction.element_type
    if not _holds_data(type):
        return f"memory cannot hold {type}"
    for index in instruction.operands[2:]:
        lane = index.operands[0] if isinstance(index, Aggregate) and len(set(index.operands)) == 1 else index
        field = lane.value if isinstance(lane, Integer) else 0 if isinstance(lane, Zero) else -1
        if isinstance(type, StructType) and (index.type.scalar is not I32 or not 0 <= field < len(type.fields)):
            return f"a field of {type} is chosen by an i32 constant below {len(type.fields)}"
        if not isinstance(type, StructType | ArrayType | VectorType):
            return f"it has too many indices: {type} has no members"
        type = member_type(type, field)
    shapes = {type.with_scalar(types[0].scalar) for type in types if isinstance(type, VectorType)} or {types[0]}
    return _gives(instruction, shapes.pop()) if len(shapes) == 1 else "its vectors have different lengths"


def _ordering(instruction: Instruction, types: list[Type]) -> str | None:
    ordering = instruction.ordering.rpartition(") ")[2]  # without any syncscope
    return None if ordering in _ORDERINGS[instruction.op] else f"{instruction.op} cannot have the order '{ordering}'"


def _access(instruction: Instruction, types: list[Type]) -> str | None:
    op, type = instruction.op, instruction.accessed_type
    if not isinstance(instruction.address.type, PointerType):
        return f"an address must be a pointer, not {instruction.address.type}"
    if not _holds_data(type):
        return f"memory cannot hold {type}"
    if op in (Op.LOAD, Op.STORE) and not instruction.ordering:
        return None
    kinds: _Kinds = (IntType, FloatType, PointerType)
    if op is Op.CMPXCHG:
        kinds = (IntType, PointerType) if types[1] is types[2] else ()
    elif op is Op.ATOMICRMW and instruction.predicate != "xchg":
        kinds = (IntType,) * (instruction.predicate in _INTEGER_UPDATES)
        kinds += (FloatType,) * (instruction.predicate in _FLOAT_UPDATES)
    if not isinstance(type, kinds) or bit_width(type) != 8 * type.size:
        return f"there is no atomic {instruction.predicate or op} of {type}"
    return _ordering(instruction, types)


def _return(instruction: Instruction, types: list[Type]) -> str | None:
    given, wanted = types[0] if types else VOID, instruction.function.signature.result
    return None if given is wanted else f"it returns {given}, but the function's return type is {wanted}"


def _branch(instruction: Instruction, types: list[Type]) -> str | None:
    if len(types) == 3 and types[0] is not I1:
        return f"a condition must be i1, not {types[0]}: make one with compare()"
    return None if set(types[-2:]) == {LABEL} else "its targets must be blocks"


def _computed_branch(instruction: Instruction, types: list[Type]) -> str | None:
    fits = types and isinstance(types[0], PointerType) and set(types[1:]) <= {LABEL}
    return None if fits else "it needs an address, and the blocks that the address may be"


def _switch(instruction: Instruction, types: list[Type]) -> str | None:
    if not types or not isinstance(types[0], IntType) or types != [types[0], LABEL] * (len(types) // 2):
        return "it needs an integer, a default block, and for each case a constant of that type and a block"
    cases = instruction.operands[2::2]
    distinct = {case.value for case in cases if isinstance(case, Integer)}
    return None if len(distinct) == len(cases) else "its cases must be constants that all differ"


# For each operation: how many operands it can have, where that is fixed, and its rule.
_RULES: dict[Op, tuple[tuple[int, ...], Callable[[Instruction, list[Type]], str | None]]] = {
    **dict.fromkeys((*INTEGER_BINARY, *FLOAT_BINARY, Op.ICMP, Op.FCMP), ((2,), _arithmetic)),
    **dict.fromkeys(CASTS, ((1,), _cast)),
    Op.FNEG: ((1,), _arithmetic),
    Op.FREEZE: ((1,), _same_as_operands),
    Op.SELECT: ((3,), _select),
    Op.PHI: ((), _same_as_operands),
    Op.CALL: ((), _call),
    Op.VA_ARG: ((1,), lambda _, types: None if isinstance(types[0], PointerType) else "its operand must be a pointer"),
    Op.EXTRACTELEMENT: ((2,), _element),
    Op.INSERTELEMENT: ((3,), _element),
    Op.SHUFFLEVECTOR: ((3,), _shuffle),
    Op.EXTRACTVALUE: ((1,), _member),
    Op.INSERTVALUE: ((2,), _member),
    Op.ALLOCA: ((0, 1), _alloca),
    Op.GEP: ((), _address_arithmetic),
    Op.LOAD: ((1,), _access),
    Op.STORE: ((2,), _access),
    Op.ATOMICRMW: ((2,), _access),
    Op.CMPXCHG: ((3,), _access),
    Op.FENCE: ((0,), _ordering),
    Op.RET: ((0, 1), _return),
    Op.BR: ((1, 3), _branch),
    Op.SWITCH: ((), _switch),
    Op.INDIRECTBR: ((), _computed_branch),
    Op.INVOKE: ((), _invoke),
    Op.LANDINGPAD: ((), _landing_pad),
    Op.RESUME: ((1,), _unwinding),
    Op.UNREACHABLE: ((0,), lambda instruction, _: _gives(instruction, VOID)),
}
