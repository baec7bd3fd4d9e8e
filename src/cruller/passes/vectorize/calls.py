"""Calls a function that stays once for each vector, in a version that takes vectors and a mask.

    %y = call float @f(float %x, i32 %n)    =>    %y = call <8 x float> @f.8.v_0(i8 %mask, <8 x float> %x, i32 %n)

An argument with a constant gain from lane to lane stays one scalar, so a version serves the calls that agree in those.
"""

from collections.abc import Callable

from cruller.analysis.shapes import VARYING
from cruller.ir.constants import zero
from cruller.ir.types import VOID, PointerType, Type, int_type, struct_type, vector_type
from cruller.ir.values import Argument, Function, Instruction, Value
from cruller.kernel.inputs import Position
from cruller.passes.lower.scalarize import leaf_types
from cruller.passes.vectorize.bundles import Bundle, Bundles
from cruller.passes.vectorize.masks import Mask, bits

_MOST_VERSIONS = 3  # of a function, beside the one in which all its own parameters vary

Strides = tuple[int | None, ...]  # for each argument, what it gains from lane to lane
Define = Callable[[Function, Function, Strides], None]  # gives a version, the first, the body of the second


def result_types(callee: Function) -> list[Type]:
    result = callee.signature.result
    return [] if result is VOID else leaf_types(result)


def call_in_vectors(bundles: Bundles, call: Instruction, callee: Function, mask: Mask, define: Define) -> list[Bundle]:
    build, width = bundles.build, bundles.tile.width
    version, strides = _version(callee, _strides(bundles, call, callee), width, define)
    results = []
    for row, column in ((row, column or 0) for row, column in bundles.tile.parts(VARYING)):
        values = [
            bundles.part(part, row, column) if stride is None else bundles.first(part, row, column)
            for operand, stride in zip(call.arguments, strides, strict=True)
            for part in bundles.components(operand)
        ]
        slots = [build.alloca(vector_type(type, width)) for type in result_types(callee)]
        for slot in slots:
            build.store(zero(slot.element_type), slot)
        on = bits(build, mask.of(row, column))
        with build.if_then(build.compare("ne", on, 0)):
            result = build.call(version, on, *values)
            for at, slot in enumerate(slots):
                build.store(build.extract(result, at), slot)
        results.append([build.load(slot.element_type, slot) for slot in slots])
    return [Bundle(VARYING, list[Value](field)) for field in zip(*results, strict=True)]


def _strides(bundles: Bundles, call: Instruction, callee: Function) -> Strides:
    def stride_of(operand: Value, parameter: Argument) -> int | None:
        if parameter.input is Position.IN_TILE:
            return 1  # from 0, which every call passes
        stride, *others = {part.shape[0] for part in bundles.components(operand)} or {0}
        # An argument is taken never to wrap from lane to lane, which an integer that was worked out might.
        may_step = isinstance(operand.type, PointerType) or isinstance(operand, Argument)
        return stride if not others and (may_step or not stride) else None

    return tuple(stride_of(*pair) for pair in zip(call.arguments, callee.arguments, strict=True))


def _version(callee: Function, strides: Strides, width: int, define: Define) -> tuple[Function, Strides]:
    module, prefix = callee.module, f"lanes.{width}.{callee.name}/"

    def name() -> str:
        return prefix + "_".join("v" if each is None else str(each) for each in strides)

    if name() not in module.globals and sum(each.startswith(prefix) for each in module.globals) >= _MOST_VERSIONS:
        strides = tuple(stride if each.input else None for each, stride in zip(callee.arguments, strides, strict=True))
    parameters = [
        vector_type(type, width) if stride is None else type
        for each, stride in zip(callee.arguments, strides, strict=True)
        for type in leaf_types(each.type)
    ]
    results = [vector_type(type, width) for type in result_types(callee)]
    version = module.declare(name(), struct_type(results) if results else VOID, [int_type(width), *parameters])
    if version.is_declaration:
        version.linkage, version.attributes = "internal", ["noinline", "nounwind", "uwtable"]
        define(version, callee, strides)
    return version, strides
