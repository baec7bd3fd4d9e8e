"""Images as the host sees them, against NumPy."""

import numpy as np
import pyopencl as cl
import pytest

from cruller.opencl.features import IMAGE_FORMATS

FLAGS, TYPES, CODES = cl.mem_flags, cl.mem_object_type, cl.status_code
WORDS = cl.ImageFormat(cl.channel_order.RG, cl.channel_type.UNSIGNED_INT16)
SPECIAL_ORDERS = ("sRGBA", "sBGRA", "DEPTH")  # the builtins' tests fill those, beside kernels that write them
# The API's width, height and depth, of which an array's last counts layers.
SHAPES = {
    TYPES.IMAGE1D: (19,),
    TYPES.IMAGE1D_ARRAY: (19, 5),
    TYPES.IMAGE2D: (19, 7),
    TYPES.IMAGE2D_ARRAY: (19, 7, 5),
    TYPES.IMAGE3D: (19, 7, 5),
}


@pytest.fixture(autouse=True)
def every_kind_can_be_copied(monkeypatch):
    """PyOpenCL's enqueue_copy overlooks 1D images."""
    monkeypatch.setattr(cl, "_IMAGE_MEM_OBJ_TYPES", [*SHAPES, TYPES.IMAGE1D_BUFFER])


def make_image(context, kind, shape, format=WORDS, flags=0, pixels=None, pitches=(0, 0), buffer=None):
    description = cl.ImageDescriptor()
    description.image_type, description.pitches, description.buffer = kind, pitches, buffer
    is_array = kind in (TYPES.IMAGE1D_ARRAY, TYPES.IMAGE2D_ARRAY)
    description.shape, description.array_size = (shape[:-1], shape[-1]) if is_array else (shape, 0)
    description.num_mip_levels = description.num_samples = 0
    image = cl.Image.__new__(cl.Image)
    cl.Image._custom_init(image, context, flags, format, description, pixels)
    return image


def read(queue, image, shape, dtype=np.uint32):
    pixels = np.empty(shape[::-1], dtype)
    cl.enqueue_copy(queue, pixels, image, origin=(0,), region=shape)
    return pixels


def random_box(random, shape):
    origin = [int(random.integers(side)) for side in shape]
    region = [int(random.integers(1, side - start + 1)) for side, start in zip(shape, origin, strict=True)]
    return tuple(origin), tuple(region)


def part(array, origin, region):
    return array[tuple(slice(start, start + size) for start, size in zip(origin[::-1], region[::-1], strict=True))]


def pitches_of(kind, array):
    """A 1D array's layers are slices."""
    strides = array.strides[::-1][1:]
    return (strides[0], strides[0]) if kind == TYPES.IMAGE1D_ARRAY else (*strides, 0, 0)[:2]


def padded(random, shape):
    """Random pixels, as a window on a larger array."""
    whole = random.integers(1 << 32, size=[side + 3 for side in shape[::-1]], dtype=np.uint32)
    return whole, part(whole, (0,) * len(shape), shape)


def refused(code, function, *arguments, **keywords):
    with pytest.raises(cl.Error) as error:
        function(*arguments, **keywords)
    assert error.value.code == code


@pytest.mark.parametrize("storage", [FLAGS.COPY_HOST_PTR, FLAGS.USE_HOST_PTR])
@pytest.mark.parametrize("kind", SHAPES)
def test_random_commands_with_pitches(context, queue, kind, storage):
    random, shape = np.random.default_rng(kind), SHAPES[kind]
    whole, pixels = padded(random, shape)
    image, model = make_image(context, kind, shape, WORDS, storage, whole, pitches_of(kind, whole)), pixels.copy()
    other, buffer = make_image(context, kind, shape), cl.Buffer(context, 0, model.nbytes + 4)
    for step in range(120):
        origin, region = random_box(random, shape)
        box, window = {"origin": origin, "region": region}, part(model, origin, region)
        elsewhere = tuple(int(random.integers(side - size + 1)) for side, size in zip(shape, region, strict=True))
        if step % 5 == 0:
            host, window[...] = padded(random, region)
            cl.enqueue_copy(queue, image, host, pitches=pitches_of(kind, host), **box)
        elif step % 5 == 1:
            cl.enqueue_fill_image(queue, image, np.uint32([step, 1 << 20, 0, 0]), origin, region)
            window[...] = step | 0xFFFF << 16
        elif step % 5 == 2:
            cl.enqueue_copy(queue, other, image, src_origin=origin, dest_origin=elsewhere, region=region)
            cl.enqueue_copy(queue, image, other, src_origin=elsewhere, dest_origin=elsewhere, region=region)
            part(model, elsewhere, region)[...] = window.copy()
        elif step % 5 == 3:
            cl.enqueue_copy(queue, buffer, image, offset=4, **box)
            cl.enqueue_copy(queue, image, buffer, offset=4, origin=elsewhere, region=region)
            part(model, elsewhere, region)[...] = window.copy()
        else:
            host, _ = padded(random, region)
            expected = host.copy()
            part(expected, (0,) * len(shape), region)[...] = window
            cl.enqueue_copy(queue, host, image, pitches=pitches_of(kind, host), **box)
            assert np.array_equal(host, expected), step
        assert np.array_equal(read(queue, image, shape), model), step


@pytest.mark.parametrize("kind", SHAPES)
def test_maps_give_their_pitches(context, queue, kind):
    random, shape = np.random.default_rng(kind), SHAPES[kind]
    whole, pixels = padded(random, shape)
    image = make_image(context, kind, shape, WORDS, FLAGS.COPY_HOST_PTR, whole, pitches_of(kind, whole))
    origin, region = random_box(random, shape)
    flags = cl.map_flags.READ | cl.map_flags.WRITE
    first, _, row_pitch, slice_pitch = cl.enqueue_map_image(queue, image, flags, origin, region, (1,), np.uint32)
    strides = (4, slice_pitch) if kind == TYPES.IMAGE1D_ARRAY else (4, row_pitch, slice_pitch)[: len(shape)]
    view = np.lib.stride_tricks.as_strided(first, region[::-1], strides[::-1])
    view += 1
    first.base.release(queue)
    part(pixels, origin, region)[...] += 1
    assert np.array_equal(read(queue, image, shape), pixels)


def test_copies_between_kinds(context, queue):
    pixels = np.arange(19 * 5, dtype=np.uint32).reshape(5, 19)
    layers = make_image(context, TYPES.IMAGE1D_ARRAY, (19, 5), WORDS, FLAGS.COPY_HOST_PTR, pixels)
    volume = make_image(context, TYPES.IMAGE3D, (19, 7, 5))
    cl.enqueue_copy(queue, volume, layers, src_origin=(1, 2), dest_origin=(3, 4, 1), region=(6, 3, 1))
    assert np.array_equal(read(queue, volume, (19, 7, 5))[1, 4:7, 3:9], pixels[2:5, 1:7])


def test_images_share_their_buffer(context, queue):
    pixels = np.arange(120, dtype=np.uint32)
    buffer = cl.Buffer(context, FLAGS.COPY_HOST_PTR, hostbuf=pixels)
    line = make_image(context, TYPES.IMAGE1D_BUFFER, (100,), buffer=buffer)
    plane = make_image(context, TYPES.IMAGE2D, (10, 10), pitches=(48, 0), buffer=buffer)
    cl.enqueue_fill_image(queue, line, np.uint32([7, 0, 0, 0]), (12,), (2,))
    pixels[12:14] = 7
    assert np.array_equal(read(queue, plane, (10, 10)), pixels.reshape(10, 12)[:, :10])
    refused(CODES.INVALID_IMAGE_SIZE, make_image, context, TYPES.IMAGE2D, (10, 11), pitches=(48, 0), buffer=buffer)
    refused(
        CODES.MEM_COPY_OVERLAP, cl.enqueue_copy, queue, line, plane, src_origin=(0, 1), dest_origin=(13,), region=(2,)
    )


def stored(kind, colours):
    """What a channel of that type holds for each value, by the specification's formulas."""
    if kind.endswith("FLOAT"):
        with np.errstate(over="ignore"):
            return colours.astype(np.float16 if kind == "HALF_FLOAT" else np.float32)
    limits = np.iinfo(f"{'u' * kind.startswith('U')}int{kind.partition('INT')[2]}")
    if "NORM" in kind:
        colours = np.rint(np.nan_to_num(colours).clip(-2, 2) * np.float32(limits.max))
    return colours.astype(np.int64).clip(limits.min, limits.max).astype(limits.dtype)


@pytest.mark.parametrize(("order", "kind"), [each for each in IMAGE_FORMATS if each[0] not in SPECIAL_ORDERS])
def test_fill_converts_its_colour(context, queue, order, kind):
    random, count = np.random.default_rng(0), 256
    if "SIGNED" in kind:
        colours = random.integers(-(1 << 31), 1 << 31, 4 * count) >> random.integers(32, size=4 * count)
        colours = colours.astype(np.uint32 if kind.startswith("U") else np.int32)
    else:
        edges = [np.nan, np.inf, -np.inf, -0.0, 1, -1, 0.5, 65519.99, 65520, 2.0**-25, 3 * 2.0**-25, 1e-45, 2049, 2051]
        ties = (random.integers(-127, 127, 300) + 0.5) / random.choice([127, 255, 32767, 65535], 300)
        spread = random.normal(size=4 * count) * 2.0 ** random.integers(-26, 18, 4 * count)
        colours = np.float32([*np.repeat(edges, 4), *ties, *random.uniform(-1.1, 1.1, 300), *spread][: 4 * count])
    colours = colours.reshape(count, 4)
    format = cl.ImageFormat(getattr(cl.channel_order, order, None) or 0x10B7, getattr(cl.channel_type, kind))
    image = make_image(context, TYPES.IMAGE1D, (count,), format)
    for x, colour in enumerate(colours):
        cl.enqueue_fill_image(queue, image, colour, (x,), (1,))
    channels = [0] if order in ("INTENSITY", "LUMINANCE") else ["RGBA".index(letter) for letter in order]
    expected = stored(kind, colours[:, channels])
    pixels = np.empty(expected.shape, expected.dtype)
    cl.enqueue_copy(queue, pixels, image, origin=(0,), region=(count,))
    np.testing.assert_array_equal(pixels, expected)


@pytest.mark.parametrize("kind", SHAPES)
def test_queries(context, kind):
    shape, info = SHAPES[kind], cl.image_info
    image = make_image(context, kind, shape)
    got = [image.get_image_info(name) for name in (info.WIDTH, info.HEIGHT, info.DEPTH, info.ARRAY_SIZE)]
    assert tuple(filter(None, got)) == shape and bool(got[3]) == (kind in (TYPES.IMAGE1D_ARRAY, TYPES.IMAGE2D_ARRAY))
    assert (image.format, image.element_size, image.row_pitch, image.size) == (WORDS, 4, 76, 4 * np.prod(shape))
    formats = [each for each in IMAGE_FORMATS if each[0] != "DEPTH" or kind in (TYPES.IMAGE2D, TYPES.IMAGE2D_ARRAY)]
    assert len(cl.get_supported_image_formats(context, FLAGS.KERNEL_READ_AND_WRITE, kind)) == len(formats)


def test_refusals(context, queue, device):
    order, channel, plane = cl.channel_order, cl.channel_type, TYPES.IMAGE2D
    pixels = np.zeros(64, np.uint32)
    for code, shape, keywords in [
        (CODES.INVALID_IMAGE_SIZE, (0, 4), {}),
        (CODES.INVALID_IMAGE_SIZE, (4, device.image2d_max_height + 1), {}),
        (CODES.INVALID_IMAGE_FORMAT_DESCRIPTOR, (4, 4), {"format": cl.ImageFormat(order.BGRA, channel.FLOAT)}),
        (CODES.IMAGE_FORMAT_NOT_SUPPORTED, (4, 4), {"format": cl.ImageFormat(order.RGB, channel.UNORM_SHORT_565)}),
        (CODES.INVALID_IMAGE_DESCRIPTOR, (4, 4), {"pitches": (16, 0)}),
        (CODES.INVALID_IMAGE_DESCRIPTOR, (4, 4), {"pitches": (12, 0), "pixels": pixels, "flags": FLAGS.USE_HOST_PTR}),
        (CODES.INVALID_IMAGE_DESCRIPTOR, (4, 4), {"pitches": (18, 0), "pixels": pixels, "flags": FLAGS.USE_HOST_PTR}),
        (CODES.INVALID_HOST_PTR, (4, 4), {"flags": FLAGS.COPY_HOST_PTR}),
    ]:
        refused(code, make_image, context, plane, shape, **keywords)
    image = make_image(context, plane, (4, 4), flags=FLAGS.HOST_WRITE_ONLY)
    floats = make_image(context, plane, (4, 4), cl.ImageFormat(order.R, channel.FLOAT))
    for origin, region in [((1, 0), (4, 1)), ((0, 0, 1), (1, 1, 1)), ((0, 0), (0, 1)), ((2**64 - 1, 0), (2, 1))]:
        refused(CODES.INVALID_VALUE, cl.enqueue_copy, queue, image, pixels, origin=origin, region=region)
    refused(CODES.INVALID_OPERATION, read, queue, image, (4, 4))
    for code, source in [(CODES.IMAGE_FORMAT_MISMATCH, floats), (CODES.MEM_COPY_OVERLAP, image)]:
        refused(code, cl.enqueue_copy, queue, image, source, src_origin=(0, 0), dest_origin=(1, 1), region=(2, 2))


def test_samplers(context):
    modes, filters, names = cl.addressing_mode, cl.filter_mode, cl.sampler_info
    sampler = cl.Sampler(context, False, modes.CLAMP_TO_EDGE, filters.LINEAR)
    assert (sampler.normalized_coords, sampler.addressing_mode, sampler.filter_mode) == (0, 0x1131, 0x1141)
    sampler = cl.Sampler(context, [names.FILTER_MODE, filters.LINEAR])
    assert (sampler.normalized_coords, sampler.addressing_mode, sampler.filter_mode) == (1, 0x1132, 0x1141)
    for properties in ([names.FILTER_MODE, 1], [names.CONTEXT, 1], [names.NORMALIZED_COORDS, 1] * 2):
        refused(CODES.INVALID_VALUE, cl.Sampler, context, properties)
