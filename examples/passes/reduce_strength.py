"""A pass that rewrites arithmetic.

cruller opt kernel.cl --load reduce_strength.py --passes reduce-strength --diff
"""

from cruller.opt import Builder, Function, Instruction, Integer, Op, function_pass


def is_power_of_two(number: int) -> bool:
    return number > 0 and number.bit_count() == 1


@function_pass
def reduce_strength(function: Function) -> None:
    """Multiply and divide by powers of two with shifts and masks."""
    for instruction in function.instructions():
        build = Builder.before(instruction)
        match instruction:
            case Instruction(Op.MUL, [x, Integer(n)] | [Integer(n), x]) if is_power_of_two(n):
                instruction.replace_with(build.binary(Op.SHL, x, n.bit_length() - 1))
            case Instruction(Op.UDIV, [x, Integer(n)]) if is_power_of_two(n):
                instruction.replace_with(build.binary(Op.LSHR, x, n.bit_length() - 1))
            case Instruction(Op.UREM, [x, Integer(n)]) if is_power_of_two(n):
                instruction.replace_with(build.and_(x, n - 1))
