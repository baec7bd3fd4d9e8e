"""Lets an image be read or written only inside its extent, where no sampler says what lies outside."""

from collections.abc import Sequence

from cruller.checker.instrument.runtime import Runtime, rarely
from cruller.frontend.signature import Parameter
from cruller.ir.builder import Builder
from cruller.ir.constants import TRUE, integer
from cruller.ir.ops import Op
from cruller.ir.types import FLOAT, I32, I64, FloatType
from cruller.ir.values import Argument, Instruction, Value
from cruller.opencl.abi import Image
from cruller.opencl.checking import SiteKind
from cruller.opencl.mangling import Named, Overload, demangle

_NORMALIZED, _ADDRESSING = 0x1, 0xE  # of a sampler's bits; CLK_ADDRESS_NONE is 0
_EXTENTS = {
    "1d_array": ("width", "depth"),
    "2d_array": ("width", "height", "depth"),
    "1d": ("width",),
    "2d": ("width", "height"),
    "3d": ("width", "height", "depth"),
}


def image_access(call: Instruction) -> Overload | None:
    overload = demangle(call.callee_name)
    return overload if overload and overload.name.startswith(("read_image", "write_image")) else None


def coordinates_of(call: Instruction, overload: Overload) -> Value:
    return call.arguments[2 if overload.parameters[1] == Named("ocl_sampler") else 1]


def _extents(overload: Overload) -> tuple[str, ...]:
    kind = overload.parameters[0]
    assert isinstance(kind, Named)
    return next(fields for key, fields in _EXTENTS.items() if key in kind.name)


def used_components(build: Builder, coordinates: Value, overload: Overload) -> list[Value]:
    """The fourth of a vector means nothing."""
    if coordinates.type.lanes == 1:
        return [coordinates]
    return [build.extract(coordinates, axis) for axis in range(len(_extents(overload)))]


def check_image_bounds(runtime: Runtime, call: Instruction, overload: Overload, names: Sequence[Parameter]) -> Value:
    """Reports a faulty access, and gives whether it may go ahead."""
    build, image, kind = Builder.before(call), call.arguments[0], overload.parameters[0].name  # type: ignore[union-attr]
    coordinates = coordinates_of(call, overload)
    sampler = None if coordinates is call.arguments[1] else call.arguments[1]
    fields = _extents(overload)
    fits: Value = TRUE
    details: list[Value] = []
    for name, place in zip(fields, used_components(build, coordinates, overload), strict=True):
        extent = build.load(I32, build.offset(image, getattr(Image, name).offset))
        is_layer = "array" in kind and name == "depth"
        if isinstance(place.type, FloatType):
            assert sampler
            place = _pixel(build, place, extent, sampler, is_layer)
        if not (sampler and is_layer):  # a sampler clamps the layer
            fits = build.and_(fits, build.compare("ult", place, extent))
        details.append(build.or_(build.binary(Op.SHL, build.resize(extent, I64), 32), build.resize(place, I64)))
    if sampler:
        fits = build.or_(fits, build.compare("ne", build.and_(sampler, _ADDRESSING), 0))
    name = names[runtime.kernel.arguments.index(image)].name if isinstance(image, Argument) else ""
    with rarely(build, build.not_(fits)):
        access = overload.name.partition("_")[0]
        runtime.call(build, runtime.site(SiteKind.IMAGE, call, access=access, image=name, axes=len(fields)), *details)
    return fits


def _pixel(build: Builder, place: Value, extent: Value, sampler: Value, is_layer: bool) -> Value:
    """The far edge still counts as the last pixel: 1.0 is a coordinate that programs take for inside."""
    size = build.cast(Op.UITOFP, extent, FLOAT)
    if not is_layer:
        place = build.select(build.is_zero(build.and_(sampler, _NORMALIZED)), place, build.mul(place, size))
    pixel = build.freeze(build.cast(Op.FPTOSI, build.intrinsic("floor", place), I32))
    return build.select(build.compare("oeq", place, size), build.sub(extent, integer(I32, 1)), pixel)
