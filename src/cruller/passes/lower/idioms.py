"""Spells out what LLVM has folded into intrinsics that hide a clamp, or that have no vector form.

usub.sat(%x, %y)              =>  umax(%x, %y) - %y
uadd.with.overflow(%x, %y)    =>  { %x + %y, %x + %y < %x }
"""

from cruller.analysis.calls import intrinsic_name
from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.types import bit_width, int_type
from cruller.ir.values import Function, Value
from cruller.passes.elementwise import combine


def lower_idioms(function: Function) -> None:
    for call in function.instructions(Op.CALL):
        name, build = intrinsic_name(call), Builder.before(call)
        if name == "usub.sat" and bit_width(call.type) >= 32:
            x, y = call.arguments
            call.replace_with(build.sub(combine(build, "umax", x, y), y))
        elif name.endswith(".with.overflow"):
            call.replace_with(build.compose(call.type, _with_overflow(build, name[:4], *call.arguments)))


def _with_overflow(build: Builder, name: str, x: Value, y: Value) -> list[Value]:
    op, signed = Op(name[1:]), name[0] == "s"
    result = build.binary(op, x, y)
    if op is Op.MUL:
        wide = x.type.with_scalar(int_type(2 * bit_width(x.type)))
        exact = build.mul(build.resize(x, wide, signed), build.resize(y, wide, signed))
        return [result, build.compare("ne", exact, build.resize(result, wide, signed))]
    if not signed:
        return [result, build.compare("ult", *((result, x) if op is Op.ADD else (x, y)))]
    signs = build.and_(build.xor(result, x), build.xor(result if op is Op.ADD else x, y))
    return [result, build.compare("slt", signs, 0)]
