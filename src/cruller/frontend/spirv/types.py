"""Type declarations."""

from collections.abc import Callable

from cruller.frontend.spirv.reader import MAX_NESTING, Declared, Decoration, Place, Reader, reads
from cruller.frontend.spirv.words import Refusal, require
from cruller.ir import types
from cruller.ir.types import NumberType, OpaqueType, PointerType, opaque_type, pointer_type

MAX_TYPE_BYTES = 1 << 48
INPUT, WORKGROUP, FUNCTION = 1, 4, 7  # storage classes
ADDRESS_SPACES = {
    0: types.CONSTANT,
    INPUT: types.PRIVATE,
    WORKGROUP: types.LOCAL,
    5: types.GLOBAL,
    FUNCTION: types.PRIVATE,
    8: types.GENERIC,
}
SAMPLER, EVENT = opaque_type('target("spirv.Sampler")'), opaque_type('target("spirv.Event")')
DEVICE_EVENT, RESERVATION, QUEUE = (
    opaque_type(f'target("spirv.{name}")') for name in ("DeviceEvent", "ReserveId", "Queue")
)
BALLOT = types.vector_type(types.I32, 4)
INTEGER_NAMES = {8: "char", 16: "short", 32: "int", 64: "long"}
_FLOATS = {16: types.HALF, 32: types.FLOAT, 64: types.DOUBLE}
# By dimensionality, whether it holds depths, and whether it is an array.
_IMAGES = {
    (0, 0, 0): "image1d",
    (0, 0, 1): "image1d_array",
    (5, 0, 0): "image1d_buffer",
    (1, 0, 0): "image2d",
    (1, 0, 1): "image2d_array",
    (1, 1, 0): "image2d_depth",
    (1, 1, 1): "image2d_array_depth",
    (2, 0, 0): "image3d",
}
_ACCESSES = {0: "read_only", 1: "write_only", 2: "read_write"}
_Declaration = Callable[[Reader], Declared]


def _image_type(dimensionality: int, depth: int, arrayed: int, access: int) -> OpaqueType:
    return opaque_type(f'target("spirv.Image", void, {dimensionality}, {depth}, {arrayed}, 0, 0, 0, {access})')


PIPES: dict[types.Type, str] = {opaque_type(f'target("spirv.Pipe", {number})'): _ACCESSES[number] for number in (0, 1)}
# The kind and the access qualifier of each image type.
IMAGES: dict[types.Type, tuple[str, str]] = {
    _image_type(*shape, number): (kind, access)
    for shape, kind in _IMAGES.items()
    for number, access in _ACCESSES.items()
}


def type_name(type: types.Type) -> str:
    """In OpenCL C, for a number or a vector. Integers count as signed."""
    scalar = type.scalar
    name = INTEGER_NAMES.get(types.bit_width(scalar), "bool") if isinstance(scalar, types.IntType) else scalar.text
    return name + str(type.lanes) * (type.lanes > 1)


def _declares(**opcodes: int) -> Callable[[_Declaration], _Declaration]:
    def enter(declaration: _Declaration) -> _Declaration:
        @reads(Place.MODULE, **opcodes)
        def action(reader: Reader) -> None:
            id = reader.result_id = reader.claim(reader.words.word())
            reader.types[id] = declared = declaration(reader)
            if not isinstance(declared.ir, PointerType):
                declared.volatile = id in reader.with_volatile_members or any(part.volatile for part in declared.parts)
            require(declared.depth <= MAX_NESTING, f"types nest more than {MAX_NESTING} deep")
            require(declared.ir.size <= MAX_TYPE_BYTES, f"the type is larger than {MAX_TYPE_BYTES} bytes")

        return declaration

    return enter


def sized(type: Declared) -> Declared:
    require(type.sized, "it needs a type that has a size")
    return type


@_declares(TypeVoid=19)
def _void(reader: Reader) -> Declared:
    return Declared(types.VOID, name="void", sized=False)


@_declares(TypeOpaque=31)
def _opaque(reader: Reader) -> Declared:
    return Declared(types.struct_type(()), name=reader.words.text()[:256], sized=False)


@_declares(TypeBool=20)
def _bool(reader: Reader) -> Declared:
    return Declared(types.I1, name="bool")


@_declares(TypeInt=21)
def _integer(reader: Reader) -> Declared:
    bits = reader.words.word()
    return Declared(name=reader.choice(INTEGER_NAMES, "an integer width of", bits), ir=types.int_type(bits))


@_declares(TypeFloat=22)
def _float(reader: Reader) -> Declared:
    type = reader.choice(_FLOATS, "a floating-point width of")
    require(not reader.words.left, "only IEEE 754 floating-point numbers are supported")
    return Declared(type, name=type.text)


@_declares(TypeVector=23)
def _vector(reader: Reader) -> Declared:
    element, count = reader.type(), reader.words.word()
    require(isinstance(element.ir, NumberType), "a vector holds numbers or booleans")
    require(count in (2, 3, 4, 8, 16), f"a vector has 2, 3, 4, 8 or 16 components, not {count}")
    return Declared(types.vector_type(element.ir, count), [element], name=f"{element.name}{count}")


@_declares(TypeArray=28)
def _array(reader: Reader) -> Declared:
    element, count = sized(reader.type()), reader.constant()
    require(count > 0, "an array needs at least one element")
    return Declared(types.array_type(element.ir, count), [element], element.scalars * count, element.depth + 1)


@_declares(TypeStruct=30)
def _struct(reader: Reader) -> Declared:
    members = [sized(reader.type()) for _ in range(reader.words.left)]
    return Declared(
        types.struct_type([member.ir for member in members], reader.decoration(Decoration.PACKED) is not None),
        members,
        max(1, sum(member.scalars for member in members)),
        1 + max((member.depth for member in members), default=0),
        reader.names.get(reader.result_id, "struct").replace(".", " ", 1)[:256],
    )


@reads(Place.MODULE, TypeForwardPointer=39)
def _forward_pointer(reader: Reader) -> None:
    id, space = reader.words.word(), reader.choice(ADDRESS_SPACES, "storage class")
    reader.types.setdefault(id, Declared(pointer_type(space)))


@_declares(TypePointer=32)
def _pointer(reader: Reader) -> Declared:
    type = pointer_type(reader.choice(ADDRESS_SPACES, "storage class"))
    declared = reader.types.get(reader.result_id) or Declared(type)
    require(declared.ir is type, "its storage class differs from that of its forward declaration")
    declared.parts = [reader.type()]
    require(not isinstance(declared.parts[0].ir, types.FunctionType), "pointers to functions are not supported")
    return declared


@_declares(TypeFunction=33)
def _function(reader: Reader) -> Declared:
    result, parameters = reader.type(), [sized(reader.type()) for _ in range(reader.words.left)]
    require(result.sized or result.ir is types.VOID, "a function cannot return this type")
    signature = types.function_type(result.ir, [parameter.ir for parameter in parameters])
    return Declared(signature, [result, *parameters], sized=False)


@_declares(TypeImage=25)
def _image(reader: Reader) -> Declared:
    reader.type()
    dimensionality, depth, arrayed, multisampled, _, _ = (reader.words.word() for _ in range(6))
    require(not multisampled, "multisampled images are not supported")
    type = _image_type(dimensionality, int(depth == 1), arrayed, reader.words.optional())
    if type not in IMAGES:
        raise Refusal("OpenCL has no such kind of image")
    return Declared(type, name=f"{IMAGES[type][0]}_t")


@_declares(TypeSampler=26)
def _sampler(reader: Reader) -> Declared:
    return Declared(SAMPLER, name="sampler_t")


@_declares(TypeSampledImage=27)
def _sampled_image(reader: Reader) -> Declared:
    image = reader.type()
    require(image.ir in IMAGES, "it needs an image type")
    return Declared(types.struct_type([image.ir, SAMPLER]), [image, Declared(SAMPLER)])


@_declares(TypeEvent=34)
def _event(reader: Reader) -> Declared:
    return Declared(EVENT, name="event_t")


@_declares(TypeDeviceEvent=35)
def _device_event(reader: Reader) -> Declared:
    return Declared(DEVICE_EVENT, name="clk_event_t")


@_declares(TypeReserveId=36)
def _reservation(reader: Reader) -> Declared:
    return Declared(RESERVATION, name="reserve_id_t")


@_declares(TypeQueue=37)
def _queue(reader: Reader) -> Declared:
    return Declared(QUEUE, name="queue_t")


@_declares(TypePipe=38)
def _pipe(reader: Reader) -> Declared:
    return Declared(reader.choice(dict(enumerate(PIPES)), "a pipe's access qualifier"), name="pipe")


def space_of(type: Declared) -> int:
    if not isinstance(type.ir, PointerType):
        raise Refusal("its result must be a pointer")
    return type.ir.space
