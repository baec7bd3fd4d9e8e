"""Reading, writing and querying images."""

from cruller.frontend.spirv.calls import call_builtin, unsigned
from cruller.frontend.spirv.composites import components, compose, member
from cruller.frontend.spirv.reader import Declared, Place, Reader, computes, expect_type, reads
from cruller.frontend.spirv.types import IMAGES, SAMPLER
from cruller.frontend.spirv.words import require
from cruller.ir.constants import zero
from cruller.ir.types import FLOAT, HALF, I32, I64, VOID, IntType, StructType, Type, struct_type, vector_type
from cruller.ir.values import Value

_SIZES = {
    "image1d": ["width"],
    "image1d_buffer": ["width"],
    "image1d_array": ["width", "array_size"],
    "image2d": ["width", "height"],
    "image2d_array": ["width", "height", "array_size"],
    "image2d_depth": ["width", "height"],
    "image2d_array_depth": ["width", "height", "array_size"],
    "image3d": ["width", "height", "depth"],
}
_LOD, _SIGN_EXTEND, _ZERO_EXTEND, _NONTEMPORAL = 2, 0x1000, 0x2000, 0x4000
_FIRST_ORDER, _FIRST_TYPE = 0x10B0, 0x10D0  # SPIR-V counts from 0 where OpenCL C does from these


def _image(reader: Reader, forbidden_access: str = "") -> Value:
    image = reader.value()
    require(image.type in IMAGES, "an operand must be an image")
    require(IMAGES[image.type][1] != forbidden_access, f"the image is {forbidden_access}")
    return image


def _sampled_image(reader: Reader) -> tuple[Value, Value]:
    pair = reader.value()
    fields = pair.type.fields if isinstance(pair.type, StructType) else ()
    require(len(fields) == 2 and fields[0] in IMAGES and fields[1] is SAMPLER, "an operand must be a sampled image")
    return member(reader, pair, 0), member(reader, pair, 1)


def _coordinates(reader: Reader, image: Value, scalars: tuple[Type, ...]) -> Value:
    """OpenCL C has four where three are needed."""
    given, count = reader.value(), len(_SIZES[IMAGES[image.type][0]])
    scalar, wanted = given.type.scalar, 4 if count == 3 else count
    require(scalar in scalars and given.type.lanes >= count, "the coordinates do not suit the image")
    if given.type.lanes == wanted:
        return given
    type = vector_type(scalar, wanted) if wanted > 1 else scalar
    return compose(reader, type, [*components(reader, given)[:count], zero(scalar)][:wanted])


def _suffix(reader: Reader, texel: Type) -> str:
    """Reads the image operands. Where they name no sign, the library follows the image's own channel type."""
    operands = reader.words.optional()
    known = _LOD | _SIGN_EXTEND | _ZERO_EXTEND | _NONTEMPORAL
    require(not operands & ~known, f"the image operands {operands:#x} are not supported")
    is_colour = texel.lanes == 4 and texel.scalar in (FLOAT, HALF, I32)
    require(is_colour or texel is FLOAT, "a texel is four floats, halves or 32-bit integers, or one float for a depth")
    return "f" if texel.scalar is FLOAT else "h" if texel.scalar is HALF else "ui" if operands & _ZERO_EXTEND else "i"


@computes(SampledImage=86)
def _combine(reader: Reader, result: Declared) -> Value:
    image = _image(reader)
    return compose(reader, struct_type([image.type, SAMPLER]), [image, reader.value(SAMPLER)])


@computes(Image=100)
def _image_of(reader: Reader, result: Declared) -> Value:
    return _sampled_image(reader)[0]


@computes(ImageSampleExplicitLod=88)
def _sample(reader: Reader, result: Declared) -> Value:
    image, sampler = _sampled_image(reader)
    kind, access = IMAGES[image.type]
    require(access == "read_only" and kind != "image1d_buffer", "this image cannot be read with a sampler")
    coordinates = _coordinates(reader, image, (I32, FLOAT))
    return call_builtin(reader, f"read_image{_suffix(reader, result.ir)}", result.ir, image, sampler, coordinates)


@computes(ImageRead=98)
def _read(reader: Reader, result: Declared) -> Value:
    image = _image(reader, "write_only")
    coordinates = _coordinates(reader, image, (I32,))
    return call_builtin(reader, f"read_image{_suffix(reader, result.ir)}", result.ir, image, coordinates)


@reads(Place.BLOCK, ImageWrite=99)
def _write(reader: Reader) -> None:
    image = _image(reader, "read_only")
    coordinates, texel = _coordinates(reader, image, (I32,)), reader.value()
    suffix = _suffix(reader, texel.type)
    call_builtin(reader, f"write_image{suffix}", VOID, image, coordinates, unsigned(texel, suffix == "ui"))


@computes(ImageQueryFormat=101, ImageQueryOrder=102)
def _format(reader: Reader, result: Declared) -> Value:
    name, first = ("order", _FIRST_ORDER) if reader.name.endswith("Order") else ("data_type", _FIRST_TYPE)
    code = reader.build.sub(call_builtin(reader, f"get_image_channel_{name}", I32, _image(reader)), first)
    return reader.build.resize(code, expect_type(result.ir, IntType, 1))


@computes(ImageQuerySizeLod=103, ImageQuerySize=104)
def _size(reader: Reader, result: Declared) -> Value:
    image = _image(reader)
    names = _SIZES[IMAGES[image.type][0]]
    type = expect_type(result.ir, IntType, len(names))
    calls = [call_builtin(reader, f"get_image_{name}", I64 if name == "array_size" else I32, image) for name in names]
    reader.function_body.optional += calls
    return compose(reader, type, [reader.build.resize(call, type.scalar) for call in calls])
