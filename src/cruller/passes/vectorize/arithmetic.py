"""Computes for a whole tile what depends on its operands alone."""

from cruller.analysis.calls import has_option
from cruller.analysis.evaluation import evaluate, operation_name
from cruller.analysis.shapes import UNIFORM, Shape, is_addition
from cruller.ir.builder import Builder
from cruller.ir.constants import Aggregate, Integer, constant, integer
from cruller.ir.ops import DIVISIONS, Op
from cruller.ir.types import DOUBLE, I32, IntType, Type, bit_width, vector_type
from cruller.ir.values import Instruction, Value
from cruller.passes.elementwise import call_elementwise
from cruller.passes.vectorize.bundles import Bundle, Bundles, numbers
from cruller.passes.vectorize.masks import Mask


def compute(bundles: Bundles, instruction: Instruction, shape: Shape, mask: Mask) -> Bundle:
    build, op = bundles.build, instruction.op
    sources = instruction.arguments if op is Op.CALL else instruction.operands
    operands = [bundles[source] for source in sources]
    if op in DIVISIONS and not (isinstance(sources[1], Integer) and sources[1].signed not in (0, -1)):
        return _divide(bundles, op, operands[0], operands[1], shape, mask)
    # These operands may stay scalars in a vector instruction.
    stays = [op is Op.GEP and operand.shape[0] == 0 for operand in operands]
    stays[0] |= op is Op.SELECT and operands[0].shape[0] == 0
    stays[-1] |= op is Op.CALL and has_option(instruction)
    # Promises about a value are void where no item computes it.
    keeps_flags = shape == UNIFORM and not mask.may_be_empty and all(each.shape == UNIFORM for each in operands)
    wide = instruction.type if shape[0] is not None else vector_type(instruction.type, bundles.tile.width)

    def one(row: int, column: int | None) -> Value:
        values = [bundles.part(each, row, None if stay else column) for each, stay in zip(operands, stays, strict=True)]
        if folded := _folded(instruction, values, wide):
            return folded
        if op is Op.CALL:
            return call_elementwise(build, instruction, wide, values)
        if is_addition(instruction) and not keeps_flags:
            return build.add(values[0], values[1])
        if op is Op.GEP and column is not None and all(stays):
            values[0] = bundles.part(operands[0], row, column)
        twin = build.insert(instruction.copy(values, wide))
        twin.name, twin.metadata = "", {}
        if not keeps_flags:
            twin.flags = ()
        return twin

    return bundles.make(shape, one)


def _folded(instruction: Instruction, operands: list[Value], type: Type) -> Value | None:
    """Where a tile covers whole rows, ids are constants: with these go the vectors in which no lane is on."""
    if not all(isinstance(each, Integer | Aggregate) for each in operands) or not isinstance(type.scalar, IntType):
        return None
    lanes = [each.operands if isinstance(each, Aggregate) else [each] * type.lanes for each in operands]
    rows = [[each.value for each in row if isinstance(each, Integer)] for row in zip(*lanes, strict=True)]
    if not (name := operation_name(instruction)) or any(len(row) < len(operands) for row in rows):
        return None
    results = [evaluate(name, operands[0].type, type, row) for row in rows]
    return numbers(type.scalar, results) if type.lanes > 1 else integer(type, results[0])


def _divide(bundles: Bundles, op: Op, dividend: Bundle, divisor: Bundle, shape: Shape, mask: Mask) -> Bundle:
    """No CPU divides vectors of integers, but doubles hold the quotients of 32 bits exactly, and never trap."""
    build, width = bundles.build, bundles.tile.width
    signed = op in (Op.SDIV, Op.SREM)
    to_double = Op.SITOFP if signed else Op.UITOFP
    reciprocals: dict[Value, Value] = {}

    def one(row: int, column: int | None) -> Value:
        x, y = (bundles.part(each, row, column) for each in (dividend, divisor))
        if column is None or bit_width(x.type) > 32:
            return build.binary(op, x, build.select(mask.serving(shape, row, column), y, 1))
        real = build.cast(to_double, x, vector_type(DOUBLE, width))
        if divisor.shape[0] == 0:
            scalar = bundles.part(divisor, row, None)
            if scalar not in reciprocals:
                early = Builder.after(scalar) if isinstance(scalar, Instruction) else build
                reciprocals[scalar] = early.splat(
                    early.binary(Op.FDIV, 1.0, early.cast(to_double, scalar, DOUBLE)), width
                )
            # Half a unit away from zero outweighs the reciprocal's error, and never reaches the next quotient.
            half = build.intrinsic("copysign", constant(real.type, 0.5), real) if signed else constant(real.type, 0.5)
            real = build.mul(build.add(real, half), reciprocals[scalar])
        else:
            real = build.binary(Op.FDIV, real, build.cast(to_double, y, real.type))
        quotient: Value = build.freeze(build.cast(Op.FPTOSI if signed else Op.FPTOUI, real, vector_type(I32, width)))
        quotient = build.resize(quotient, x.type)
        return quotient if op in (Op.SDIV, Op.UDIV) else build.sub(x, build.mul(quotient, y))

    return bundles.make(shape, one)
