"""Built-in variables, which become calls of the work-item functions."""

from cruller.frontend.spirv.calls import call_builtin, unsigned
from cruller.frontend.spirv.composites import compose
from cruller.frontend.spirv.reader import Declared, Decoration, Operand, Reader, expect_type, pointee
from cruller.frontend.spirv.types import BALLOT
from cruller.frontend.spirv.words import Refusal, require
from cruller.ir.constants import integer
from cruller.ir.types import I32, I64, IntType
from cruller.ir.values import Value

# The function, its result, and whether it takes a dimension.
_FUNCTIONS = {
    24: ("get_num_groups", I64, True),
    25: ("get_local_size", I64, True),
    26: ("get_group_id", I64, True),
    27: ("get_local_id", I64, True),
    28: ("get_global_id", I64, True),
    29: ("get_local_linear_id", I64, False),
    30: ("get_work_dim", I32, False),
    31: ("get_global_size", I64, True),
    32: ("get_enqueued_local_size", I64, True),
    33: ("get_global_offset", I64, True),
    34: ("get_global_linear_id", I64, False),
    36: ("get_sub_group_size", I32, False),
    37: ("get_max_sub_group_size", I32, False),
    38: ("get_num_sub_groups", I32, False),
    39: ("get_enqueued_num_sub_groups", I32, False),
    40: ("get_sub_group_id", I32, False),
    41: ("get_sub_group_local_id", I32, False),
    **{
        number: (f"get_sub_group_{relation}_mask", BALLOT, False)
        for number, relation in enumerate(("eq", "ge", "gt", "le", "lt"), 4416)
    },
}


def declare(reader: Reader, pointer: Declared) -> None:
    id, decoration = reader.claim(reader.result_id), reader.decoration(Decoration.BUILT_IN)
    if decoration is None:
        raise Refusal("an Input variable must be decorated as BuiltIn")
    number = decoration.word()
    _, result, by_dimension = reader.choice(_FUNCTIONS, "built-in variable", number)
    type = expect_type(pointee(pointer).ir, IntType, 3 if by_dimension else result.lanes)
    reader.built_ins[id] = number, type

    def copy() -> Operand:
        """For every use but a plain load."""
        require(reader.in_block, "a built-in variable can be used only in a block")
        slot = reader.build.alloca(type)
        require(slot.type is pointer.ir, "a built-in variable that is not an Input can only be loaded")
        reader.build.store(load(reader, id), slot)
        return Operand(pointer, slot)

    reader.made_on_use[id] = copy


def load(reader: Reader, id: int) -> Value:
    number, type = reader.built_ins[id]
    name, result, by_dimension = _FUNCTIONS[number]
    arguments = [[unsigned(integer(I32, dimension))] for dimension in range(3)] if by_dimension else [[]]
    calls = [call_builtin(reader, name, result, *each, reads_nothing=True) for each in arguments]
    reader.function_body.optional += calls
    if result is BALLOT:
        return reader.build.resize(calls[0], type)
    value = compose(reader, type, [reader.build.resize(call, type.scalar) for call in calls])
    reader.function_body.queries[value] = calls[0]
    return value
