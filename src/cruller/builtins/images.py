"""Image reads, writes and queries. No coordinate reaches outside an image: such a write does nothing.

A sampler's choices are branches that all items take alike, and that fold where the sampler is known.
"""

from functools import reduce
from itertools import product
from typing import NamedTuple

from cruller.builtins.pixels import decode, field, load_words, store_colour, to_colour
from cruller.builtins.rules import Call, rule
from cruller.builtins.terms import Term, by_cases, either, vector, where
from cruller.ir.types import FLOAT, I32, I64, Type, vector_type
from cruller.opencl.mangling import Named

_NORMALIZED, _ADDRESSING, _LINEAR = 1, 0xE, 0x20
_CLAMP_TO_EDGE, _CLAMP, _REPEAT, _MIRRORED_REPEAT = 2, 4, 6, 8
_AXES = (("width", "pixel_bytes"), ("height", "row_pitch"), ("depth", "slice_pitch"))
_FIELDS = {"width": "width", "height": "height", "depth": "depth", "array_size": "depth"}
_FIELDS |= {"channel_data_type": "channel_type", "channel_order": "channel_order"}


class _Axis(NamedTuple):
    coordinate: Term
    size: Term
    pitch: Term
    is_layer: bool


class _Tap(NamedTuple):
    """Along one axis."""

    offset: Term
    inside: Term  # or else it has the border's colour
    weight: Term | None = None


@rule("__translate_sampler_initializer", in_place=True)
def _sampler(call: Call, bits: Term) -> Term:
    return bits


@rule(*(f"get_image_{name}" for name in _FIELDS))
def _query(call: Call, image: Term) -> Term:
    return field(image, _FIELDS[call.name.removeprefix("get_image_")]).to(call.result)


@rule("get_image_dim")
def _dimensions(call: Call, image: Term) -> Term:
    return vector([*(field(image, size) for size, _ in _AXES), call.number(I32, 0)][: call.result.lanes])


def _axes(call: Call, image: Term, coordinates: Term, offset_type: Type = I64) -> list[_Axis]:
    kind = call.parameters[0]
    assert isinstance(kind, Named)
    dimensions = int(kind.name.removeprefix("ocl_image")[0])
    names = [*_AXES[:dimensions], *[_AXES[2]] * ("array" in kind.name)]
    return [
        _Axis(coordinates[at], field(image, size).as_signed, field(image, pitch).to(offset_type), at == dimensions)
        for at, (size, pitch) in enumerate(names)
    ]


def _pixel_at(image: Term, axes: list[_Axis], indices: list[Term]) -> tuple[Term, Term]:
    """Its address, which runs on with the first index as a buffer's would, and whether it is in the image."""
    address, pairs = field(image, "data"), list(zip(axes, indices, strict=True))
    for axis, index in reversed(pairs):
        address = address.at(index.to(I64) * axis.pitch)
    return address, reduce(Term.__and__, (index.unsigned < axis.size for axis, index in pairs))


@rule("write_imagef", "write_imageh", "write_imagei", "write_imageui")
def _write(call: Call, image: Term, coordinates: Term, colour: Term) -> None:
    axes = _axes(call, image, coordinates)
    address, inside = _pixel_at(image, axes, [axis.coordinate for axis in axes])
    with call.build.if_then(inside.value):
        store_colour(call, image, address, (colour.to(FLOAT) if colour.is_float else colour).spread(4))


@rule("read_imagef", "read_imageh", "read_imagei", "read_imageui")
def _read(call: Call, image: Term, *rest: Term) -> Term:
    sampler, coordinates = rest if len(rest) == 2 else (call.number(I32, 0), *rest)
    is_real = call.name[-1] in "fh"
    if coordinates.is_float:
        channels = _sample(call, image, sampler, coordinates, is_real)
    else:
        channels = decode(image, _fetch(call, image, sampler, coordinates), [], is_real)
    colour = channels[0] if call.result.lanes == 1 else to_colour(image, channels)  # a depth is one number
    return colour.to(call.result.scalar)


def _fetch(call: Call, image: Term, sampler: Term, coordinates: Term) -> list[Term]:
    """Words of zero decode to the border's colour."""
    axes, clamps = _axes(call, image, coordinates), (sampler & _ADDRESSING).equals(_CLAMP_TO_EDGE)
    clamped = [axis.coordinate.clamp(0, axis.size - 1) for axis in axes]
    indices = [i if axis.is_layer else where(clamps, i, axis.coordinate) for axis, i in zip(axes, clamped, strict=True)]
    address, inside = _pixel_at(image, axes, indices)
    border = [call.number(vector_type(I32, 4), 0)]
    return either(clamps | inside, lambda: load_words(call, image, [address]), border.copy)


def _sample(call: Call, image: Term, sampler: Term, coordinates: Term, is_real: bool) -> Term:
    axes = _axes(call, image, coordinates, I64 if call.traits.wide else I32)
    positions = [axis.coordinate if axis.is_layer else _in_pixels(axis, sampler) for axis in axes]

    def blend(is_linear: bool) -> list[Term]:
        each_axis = (_taps(axis, at, sampler, is_linear) for axis, at in zip(axes, positions, strict=True))
        corners, data = list(product(*each_axis)), field(image, "data")
        offsets = [reduce(Term.__add__, (tap.offset for tap in corner)).to(I64) for corner in corners]
        pixels = [
            where(reduce(Term.__and__, (tap.inside for tap in corner)), words, 0)
            for corner, words in zip(corners, load_words(call, image, [*map(data.at, offsets)]), strict=True)
        ]
        factors = [[tap.weight for tap in corner if tap.weight is not None] for corner in corners]
        return [decode(image, pixels, [reduce(Term.__mul__, each) for each in factors if each], is_real)]

    if not is_real:
        return blend(False)[0]
    return either((sampler & _LINEAR).differs(0), lambda: blend(True), lambda: blend(False))[0]


def _in_pixels(axis: _Axis, sampler: Term) -> Term:
    s = axis.coordinate

    def scaled() -> list[Term]:
        cases = [
            ([_REPEAT], lambda: [s - s.intrinsic("floor")]),
            ([_MIRRORED_REPEAT], lambda: [abs(s - (s * 0.5).intrinsic("roundeven") * 2)]),
            ([], lambda: [s]),
        ]
        return [by_cases(sampler & _ADDRESSING, cases)[0] * axis.size.to(FLOAT)]

    return either((sampler & _NORMALIZED).differs(0), scaled, lambda: [s])[0]


def _taps(axis: _Axis, position: Term, sampler: Term, is_linear: bool) -> list[_Tap]:
    size, mode = axis.size, sampler & _ADDRESSING
    is_linear &= not axis.is_layer
    position = position - 0.5 if is_linear else position
    whole = position.intrinsic("roundeven" if axis.is_layer else "floor")
    # The upper bound is exact as a float, and beyond every image.
    first = whole.clamp(-2, 1 << 30).to(I32, signed=True)

    def tap(index: Term, weight: Term | None = None) -> _Tap:
        if not axis.is_layer:
            wrapped = where(index < 0, index + size, where(index < size, index, index - size))
            index = where(mode.equals(_REPEAT), wrapped, index)
        inside = mode.differs(_CLAMP) | (index.unsigned < size) | int(axis.is_layer)
        return _Tap(index.clamp(0, size - 1).to(axis.pitch.type) * axis.pitch, inside, weight)

    return [tap(first, 1 - (position - whole)), tap(first + 1, position - whole)] if is_linear else [tap(first)]
