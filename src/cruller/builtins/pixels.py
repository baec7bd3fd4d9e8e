"""How an `abi.Image` holds its pixels. Each choice is a switch on a field of the format, and folds where that is known.

A pixel is read as four words, which are split into channels, which are then put in the order r, g, b, a.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from cruller.builtins.conversions import saturate
from cruller.builtins.rules import Call
from cruller.builtins.terms import Term, by_cases, vector, where
from cruller.ir import intrinsics
from cruller.ir.constants import String, zero
from cruller.ir.types import CONSTANT, FLOAT, GLOBAL, HALF, I32, I64, int_type, pointer_type, vector_type
from cruller.ir.values import Variable
from cruller.opencl import srgb
from cruller.opencl.abi import Image
from cruller.opencl.constants import CONSTANTS


class _Channel(NamedTuple):
    name: str
    width: int
    signed: bool = False

    @property
    def unit(self) -> int:
        """The stored number that stands for 1."""
        return (1 << self.width - self.signed) - 1 if "NORM" in self.name else 1


_REAL_CHANNELS = (
    *(_Channel(f"{sign}NORM_INT{width}", width, sign == "S") for sign in "US" for width in (8, 16)),
    *(_Channel("HALF_FLOAT", 16), _Channel("FLOAT", 32)),
)
_SRGB = _Channel("sRGB", 8)  # it stands in for the channel type of images whose order says sRGB
_INTEGER_CHANNELS = tuple(
    _Channel(f"{sign}SIGNED_INT{width}", width, not sign) for width in (8, 16, 32) for sign in ("UN", "")
)
# What a kernel sees as r, g, b and a: a stored channel, or zero (o), or one (i).
_ORDERS = {"R": "0ooi", "RG": "01oi", "A": "ooo0", "INTENSITY": "0000", "LUMINANCE": "000i"}
_ORDERS |= {"BGRA": "2103", "ARGB": "1230", "DEPTH": "0ooi", "sBGRA": "2103", "sRGBA": "0123", "RGBA": "0123"}
_PIXEL_BYTES = (1, 2, 4, 8, 16)


def field(image: Term, name: str) -> Term:
    place = getattr(Image, name)
    return image.at(place.offset).load(pointer_type(GLOBAL) if name == "data" else I32 if place.size == 4 else I64)


def _by_size(call: Call, image: Term, emit: Callable[[int, int], Sequence[Term]]) -> list[Term]:
    """`emit` gets a pixel's size and alignment. Only a GPU's images never lie in the application's memory."""
    cases = [([size], partial(emit, size, size if call.traits.gpu else 1)) for size in _PIXEL_BYTES]
    return by_cases(field(image, "pixel_bytes"), cases)


def _by_channel(image: Term, is_real: bool, emit: Callable[[_Channel], Sequence[Term]]) -> list[Term]:
    channels = _REAL_CHANNELS if is_real else _INTEGER_CHANNELS
    cases = [([CONSTANTS[f"CL_{channel.name}"]], partial(emit, channel)) for channel in channels]
    if not is_real:
        return by_cases(field(image, "channel_type"), cases)
    order = field(image, "channel_order")
    is_srgb = order.equals(CONSTANTS["CL_sRGBA"]) | order.equals(CONSTANTS["CL_sBGRA"])
    return by_cases(where(is_srgb, 0, field(image, "channel_type")), [([0], partial(emit, _SRGB)), *cases])


def _by_order(image: Term, emit: Callable[[str], Sequence[Term]]) -> list[Term]:
    cases = [([CONSTANTS[f"CL_{name}"]], partial(emit, sources)) for name, sources in _ORDERS.items()]
    return by_cases(field(image, "channel_order"), cases)


def load_words(call: Call, image: Term, addresses: Sequence[Term]) -> list[Term]:
    """A vector of four words for each address, filled up with zeros."""

    def load(address: Term, size: int, alignment: int) -> Term:
        pixel = address.load(vector_type(I32, size // 4) if size > 4 else int_type(8 * size), alignment)
        return pixel if size == 16 else vector([*pixel.to(I32).components, *[call.number(I32, 0)] * 3][:4])

    return _by_size(call, image, lambda size, alignment: [load(each, size, alignment) for each in addresses])


def _looked_up(table: Callable[[], bytes], index: Term) -> Term:
    name, module = f"{intrinsics.PREFIX}srgb.{table.__name__}", index.build.module
    if name not in module.globals:
        data = String(table())
        module.add(variable := Variable(name, data.type, data, CONSTANT, read_only=True))
        variable.alignment = FLOAT.size
    return Term(index.build, module.globals[name]).element(FLOAT, index).load(FLOAT)


def _from_srgb(stored: Term) -> Term:
    *colours, alpha = stored.components
    return vector([*(_looked_up(srgb.linear_values, each) for each in colours), alpha.as_signed.to(FLOAT) * (1 / 255)])


def _to_srgb(linear: Term) -> Term:
    """The colours' bytes, found by halving. A NaN gives 0."""
    build, colours = linear.build, linear.components[:3]
    slots = [Term(build, build.alloca(I32)) for _ in colours]
    for slot in slots:
        slot.store(Term(build, zero(I32)))
    with build.loop(zero(I32), _SRGB.width) as round:
        for slot, colour in zip(slots, colours, strict=True):
            byte = slot.load(I32)
            higher = byte | byte.like(1 << _SRGB.width - 1) >> byte.like(round)
            slot.store(where(colour >= _looked_up(srgb.least_values, higher), higher, byte))
    alpha = (linear[3].clamp(0, 1) * 255).intrinsic("roundeven").to(I32, True)
    return vector([*(slot.load(I32) for slot in slots), alpha])


def _split(words: Term, channel: _Channel) -> Term:
    """The channels as 32-bit integers, or as floats that are not yet divided by the unit."""
    width = channel.width
    if width < 32:
        parts = [words[at // 32] << 32 - width - at % 32 for at in range(0, 4 * width, width)]
        words = (vector(parts).as_signed if channel.signed else vector(parts)) >> 32 - width
    if channel is _SRGB:
        return _from_srgb(words)
    if "NORM" in channel.name:
        return (words.at_least(-channel.unit) if channel.signed else words).as_signed.to(FLOAT)
    if channel.name == "HALF_FLOAT":
        return words.to(int_type(16)).reinterpret(HALF).to(FLOAT)
    return words.reinterpret(FLOAT) if channel.name == "FLOAT" else words


def decode(image: Term, pixels: Sequence[Term], weights: Sequence[Term], is_real: bool) -> Term:
    """The channels of one pixel, or the weighted sum of several."""

    def split(channel: _Channel) -> list[Term]:
        values = [_split(words, channel) for words in pixels]
        return [*values, values[0].like(1 / channel.unit)] if is_real else values

    total, *others = _by_channel(image, is_real, split)
    if weights:
        total *= weights[0].spread(4)
    for value, weight in zip(others[:-1], weights[1:], strict=True):
        total = value.times_plus(weight.spread(4), total)
    return total * others[-1] if is_real else total


def to_colour(image: Term, channels: Term) -> Term:
    stored = channels.components
    parts = dict(zip("0123oi", [*stored, stored[0].like(0), stored[0].like(1)], strict=True))
    return _by_order(image, lambda sources: [vector([parts[source] for source in sources])])[0]


def _join(channels: Term, channel: _Channel) -> list[Term]:
    width = channel.width
    if channel is _SRGB:
        channels = _to_srgb(channels)
    elif "NORM" in channel.name:
        bounded = (where(channels.equals(channels), channels, 0) if channel.signed else channels).clamp(
            -channel.signed, 1
        )
        channels = (bounded * channel.unit).intrinsic("roundeven").to(I32, True) & (1 << width) - 1
    elif channels.is_float:
        channels = channels.to(HALF if width == 16 else FLOAT).bits.to(I32)
    else:
        channels = channels.as_signed if channel.signed else channels.unsigned
        channels = saturate(channels, int_type(width), channel.signed).unsigned.to(I32)
    parts = [part << index * width % 32 for index, part in enumerate(channels.components)]
    count = 32 // width
    return [reduce(Term.__or__, parts[at : at + count], parts[0].like(0)) for at in range(0, 4 * count, count)]


def store_colour(call: Call, image: Term, address: Term, colour: Term) -> None:
    parts = colour.components
    (channels,) = _by_order(image, lambda sources: [vector([parts[max(sources.find(at), 0)] for at in "0123"])])
    words = _by_channel(image, colour.is_float, partial(_join, channels))

    def store(size: int, alignment: int) -> list[Term]:
        address.store(vector(words[: size // 4]) if size > 4 else words[0].to(int_type(8 * size)), alignment)
        return []

    _by_size(call, image, store)
