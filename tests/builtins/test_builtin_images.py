"""Image reads and writes against the specification's formulas in NumPy."""

import itertools

import numpy as np
import pyopencl as cl
import pytest

from cruller.opencl.constants import CONSTANTS
from cruller.opencl.features import IMAGE_FORMATS

# The stored number, and what stands for 1.
CHANNELS = {
    **{
        "UNORM_INT8": ("u1", 255),
        "UNORM_INT16": ("u2", 65535),
        "SNORM_INT8": ("i1", 127),
        "SNORM_INT16": ("i2", 32767),
    },
    **{"HALF_FLOAT": ("f2", None), "FLOAT": ("f4", None)},
    **{
        f"{sign}SIGNED_INT{8 * size}": (f"{'u' if sign else 'i'}{size}", None)
        for sign in ("", "UN")
        for size in (1, 2, 4)
    },
}
# The places in r, g, b, a that each stored channel shows in.
ORDERS = {"INTENSITY": [[0, 1, 2, 3]], "LUMINANCE": [[0, 1, 2]]}
ORDERS |= {order: [["RGBA".index(letter)] for letter in order] for order in ("R", "A", "RG", "RGBA", "BGRA", "ARGB")}
PLAIN_FORMATS = [(order, channel) for order, channel in IMAGE_FORMATS if order not in ("sRGBA", "sBGRA", "DEPTH")]
# The size from x on, and whether the last is that of an array.
KINDS = {
    "image1d": ((7,), False),
    "image1d_array": ((7, 3), True),
    "image2d": ((7, 5), False),
    "image2d_array": ((7, 5, 3), True),
    "image3d": ((7, 5, 3), False),
}
MODES = ("CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT")
SAMPLERS = [
    (normalized, mode, filter)
    for normalized, mode, filter in itertools.product((False, True), MODES, ("NEAREST", "LINEAR"))
    if normalized or "REPEAT" not in mode
]


def make_image(context, pixels, order="RGBA", channel="FLOAT", is_array=False):
    format = cl.ImageFormat(CONSTANTS[f"CL_{order}"], CONSTANTS[f"CL_{channel}"])
    size, description = pixels.shape[-2::-1], cl.ImageDescriptor()
    description.image_type = getattr(cl.mem_object_type, f"IMAGE{len(size) - is_array}D{'_ARRAY' * is_array}")
    description.shape, description.array_size = size[: len(size) - is_array], size[-1] * is_array
    description.pitches, description.buffer = (0, 0), None
    description.num_mip_levels = description.num_samples = 0
    image = cl.Image.__new__(cl.Image)
    cl.Image._custom_init(image, context, cl.mem_flags.COPY_HOST_PTR, format, description, pixels)
    return image


def stored_pixels(queue, image, like):
    pixels = np.empty_like(like)
    cl._cl._enqueue_read_image(queue, image, (0, 0, 0), (*like.shape[-2::-1], 1, 1)[:3], pixels)
    return pixels


def kernel_type(channel):
    return (
        ("uint", "ui", "u4")
        if "UNSIGNED" in channel
        else ("int", "i", "i4")
        if "SIGNED" in channel
        else ("float", "f", "f4")
    )


def test_every_format_reads(run, context):
    random, programs = np.random.default_rng(0), {}
    for order, channel in PLAIN_FORMATS:
        (dtype, unit), (type, suffix, result) = CHANNELS[channel], kernel_type(channel)
        source = f"""kernel void k(global {type}4 *out, read_only image1d_t image) {{
            int i = get_global_id(0);
            out[i] = read_image{suffix}(image, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, i);
        }}"""
        pixels = random.integers(0, 256, (40, len(ORDERS[order]) * np.dtype(dtype).itemsize), np.uint8).view(dtype)
        if unit:
            pixels[:2] = [[unit], [np.iinfo(dtype).min]]
        values = np.maximum(pixels / unit, -1) if unit else pixels
        wanted = np.zeros((41, 4), result)
        wanted[:, 3] = not any(3 in places for places in ORDERS[order])
        for index, places in enumerate(ORDERS[order]):
            wanted[:40, places] = values[:, [index]]
        programs[type] = programs.get(type) or run.build(source)
        found = run(programs[type], np.zeros_like(wanted), make_image(context, pixels, order, channel))
        np.testing.assert_allclose(found, wanted, 2**-23 if unit else 0, err_msg=f"{order} {channel}")
        np.testing.assert_array_equal(found[:2], wanted[:2])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_every_format_rounds_and_saturates_writes(run, context, queue):
    random, programs = np.random.default_rng(0), {}
    for order, channel in PLAIN_FORMATS:
        (dtype, unit), (type, suffix, given) = CHANNELS[channel], kernel_type(channel)
        source = f"""kernel void k(global {type}4 *colours, write_only image1d_t image) {{
            write_image{suffix}(image, (int)get_global_id(0), colours[get_global_id(0)]);
        }}"""
        if type == "float":
            colours = np.float32([[np.nan] * 4, [np.inf] * 4, *random.uniform(-1.2, 1.2, (38, 4))])
        else:
            colours = random.integers(0, 1 << 32, (40, 4)).astype(given) >> random.integers(0, 32, (40, 4)).astype(
                given
            )
        wanted = colours[:, [places[0] for places in ORDERS[order]]]
        if unit:
            wanted = np.rint(np.clip(np.nan_to_num(wanted), -(dtype[0] == "i"), 1) * np.float32(unit))
        elif type != "float":
            wanted = np.clip(wanted, np.iinfo(dtype).min, np.iinfo(dtype).max)
        wanted = np.ascontiguousarray(wanted.astype(dtype))
        image = make_image(context, np.zeros_like(wanted), order, channel)
        programs[type] = programs.get(type) or run.build(source)
        run(programs[type], colours, image)
        np.testing.assert_array_equal(stored_pixels(queue, image, wanted), wanted, f"{order} {channel}")


def linear(encoded):
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize(("order", "places"), [("sRGBA", [0, 1, 2, 3]), ("sBGRA", [2, 1, 0, 3])])
def test_srgb_is_decoded_before_it_is_filtered(run, context, order, places):
    source = """kernel void k(global float4 *out, read_only image1d_t image) {
        size_t i = get_global_id(0);
        out[i] = read_imagef(image, CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR, .5f + .5f * i);
    }"""
    pixels = np.random.default_rng(0).permuted(np.arange(256, dtype=np.uint8).repeat(4).reshape(256, 4), axis=0)
    wanted = np.where([1, 1, 1, 0], linear(pixels / 255), pixels / 255)[:, places]
    found = run(source, np.zeros((511, 4), np.float32), make_image(context, pixels, order, "UNORM_INT8"))
    np.testing.assert_allclose(found[::2], wanted, 2**-23)
    np.testing.assert_allclose(found[1::2], (wanted[1:] + wanted[:-1]) / 2, 2**-22)


@pytest.mark.parametrize(("order", "places"), [("sRGBA", [0, 1, 2, 3]), ("sBGRA", [2, 1, 0, 3])])
def test_srgb_is_written_and_filled_as_the_nearest_byte(run, context, queue, order, places):
    source = """kernel void k(global float4 *colours, write_only image1d_t image) {
        write_imagef(image, (int)get_global_id(0), colours[get_global_id(0)]);
    }"""
    steps = np.arange(256).repeat(4).reshape(256, 4) + np.array([-0.49, 0, 0.49, 0.4])
    colours = np.float32(np.where([1, 1, 1, 0], linear(steps / 255), steps / 255))
    colours = np.float32([*colours, [np.nan, np.inf, -np.inf, 2]])
    wanted = np.ascontiguousarray(np.uint8([*np.rint(steps), [0, 255, 0, 255]])[:, places])
    written, filled = (make_image(context, np.ones_like(wanted), order, "UNORM_INT8") for _ in range(2))
    run(source, colours, written)
    for x, colour in enumerate(colours):
        cl.enqueue_fill_image(queue, filled, colour, (x,), (1,))
    for image in (written, filled):
        np.testing.assert_array_equal(stored_pixels(queue, image, wanted), wanted)


@pytest.mark.parametrize("channel", ["UNORM_INT16", "FLOAT"])
@pytest.mark.parametrize("kind", ["image2d", "image2d_array"])
def test_depth_images_hold_one_float(run, context, queue, kind, channel):
    (sizes, is_array), (dtype, unit) = KINDS[kind], CHANNELS[channel]
    pixels = np.random.default_rng(0).integers(0, 30000, (*sizes[::-1], 1)).astype(dtype)
    points = np.float32([(*point[::-1], 0, 0)[:4] for point in np.ndindex(sizes[::-1])])
    source = f"""kernel void k(global float *out, global float4 *points, {kind}_depth_t in,
                               write_only {kind}_depth_t copy) {{
        size_t i = get_global_id(0);
        out[i] = read_imagef(in, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, {coordinates(kind, "float")});
        write_imagef(copy, {coordinates(kind, "int")}, 2 * read_imagef(in, {coordinates(kind, "int")}));
    }}"""
    image, copy = (make_image(context, each, "DEPTH", channel, is_array) for each in (pixels, 0 * pixels))
    found = run(source, np.zeros(len(points), np.float32), points, image, copy)
    np.testing.assert_allclose(found, pixels.ravel() / (unit or 1), 2**-23)
    np.testing.assert_array_equal(stored_pixels(queue, copy, pixels), 2 * pixels)
    cl.enqueue_fill_image(queue, copy, np.float32([1, 0, 0, 0]), (0, 0, 0), (*sizes, 1)[:3])
    assert (stored_pixels(queue, copy, pixels) == (unit or 1)).all()


def taps(s, size, normalized, mode, filter):
    """Indices and weights along one axis."""
    s = s - np.floor(s) if mode == "REPEAT" else abs(s - 2 * np.rint(s / 2)) if mode == "MIRRORED_REPEAT" else s
    u = s * (size if normalized else 1) - (0.5 if filter == "LINEAR" else 0)
    first, share = np.floor(u).astype(int), u - np.floor(u)
    for index, weight in [(first, 1 - share), (first + 1, share)] if filter == "LINEAR" else [(first, 1)]:
        inside = (mode != "CLAMP") | ((index >= 0) & (index < size))
        yield index % size if mode == "REPEAT" else np.clip(index, 0, size - 1), weight * inside


def sampled(pixels, points, is_array, sampler):
    sizes = pixels.shape[-2::-1]
    axes = [taps(points[:, at].astype(float), size, *sampler) for at, size in enumerate(sizes)]
    if is_array:
        axes[-1] = [(np.clip(np.rint(points[:, len(sizes) - 1]), 0, sizes[-1] - 1).astype(int), 1)]
    return sum(
        pixels[tuple(index for index, _ in corner[::-1])]
        * np.prod(np.broadcast_arrays(*(w for _, w in corner)), 0)[:, None]
        for corner in itertools.product(*axes)
    )


def coordinates(kind, type):
    return f"convert_{type}4(points[i])" + ("", ".x", ".xy", "")[len(KINDS[kind][0])]


@pytest.mark.parametrize("kind", KINDS)
def test_every_sampler_as_an_argument_and_as_a_constant(run, context, kind):
    (sizes, is_array), random = KINDS[kind], np.random.default_rng(1)
    pixels = random.uniform(1, 2, (*sizes[::-1], 4)).astype(np.float32)
    image = make_image(context, pixels, is_array=is_array)
    source = f"""kernel void k(global float4 *out, global float4 *points, {kind}_t image, sampler_t sampler) {{
        size_t i = get_global_id(0);
        out[i] = read_imagef(image, SAMPLER, {coordinates(kind, "float")});
    }}"""
    general = run.build(source, "-DSAMPLER=sampler")
    for normalized, mode, filter in SAMPLERS:
        points = np.float32(random.integers(-200, 600, (200, 4)) / (256 if normalized else 64))
        sampler = cl.Sampler(context, normalized, getattr(cl.addressing_mode, mode), getattr(cl.filter_mode, filter))
        bits = f"CLK_NORMALIZED_COORDS_{str(normalized).upper()}|CLK_ADDRESS_{mode}|CLK_FILTER_{filter}"
        for program in [general, run.build(source, f"-DSAMPLER={bits}")] if kind == "image2d" else [general]:
            found = run(program, np.zeros_like(points), points, image, sampler)
            wanted = sampled(pixels, points, is_array, (normalized, mode, filter))
            np.testing.assert_allclose(found, wanted, 1e-6, err_msg=bits)
        wild = np.float32(list(itertools.product([np.nan, np.inf, -np.inf, 3e9, -1e30], repeat=4)))
        assert not (run(general, np.zeros_like(wild), wild, image, sampler) > 2.001).any()


@pytest.mark.parametrize("kind", KINDS)
def test_integer_coordinates_stay_in_the_image(run, context, queue, kind):
    sizes, is_array = KINDS[kind]
    pixels = np.random.default_rng(2).uniform(1, 2, (*sizes[::-1], 4)).astype(np.float32)
    grid = itertools.product(*([-(10**9), *range(-1, size + 1), 10**9] for size in sizes))
    points, at = np.float32([(*point, 0, 0, 0)[:4] for point in grid]), coordinates(kind, "int")
    source = f"""kernel void k(global float4 *out, global float4 *points, {kind}_t in, write_only {kind}_t copy) {{
        size_t i = get_global_id(0);
        out[2 * i] = read_imagef(in, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, {at});
        out[2 * i + 1] = read_imagef(in, CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST, {at});
        write_imagef(copy, {at}, read_imagef(in, {at}));
    }}"""
    image, copy = (make_image(context, each, is_array=is_array) for each in (pixels, np.zeros_like(pixels)))
    found = run(source, np.zeros((len(points), 2, 4), np.float32), points, image, copy)
    for column, mode in enumerate(("CLAMP", "CLAMP_TO_EDGE")):
        np.testing.assert_array_equal(found[:, column], sampled(pixels, points, is_array, (False, mode, "NEAREST")))
    np.testing.assert_array_equal(stored_pixels(queue, copy, pixels), pixels)


def test_queries(run, context):
    source = """kernel void k(global int4 *out, read_only image3d_t cube, read_only image2d_array_t stack) {
        out[0] = get_image_dim(cube);
        out[1] = (int4)(get_image_dim(stack), get_image_array_size(stack), get_image_depth(cube));
        out[2] = (int4)(get_image_width(cube), get_image_height(stack), get_image_channel_order(cube) == CLK_RG,
                        get_image_channel_data_type(cube) == CLK_UNORM_INT8);
    }"""
    cube = make_image(context, np.zeros((2, 3, 4, 2), np.uint8), "RG", "UNORM_INT8")
    stack = make_image(context, np.zeros((5, 6, 7, 4), np.float32), is_array=True)
    found = run(source, np.zeros((3, 4), np.int32), cube, stack, size=1)
    assert found.tolist() == [[4, 3, 2, 0], [7, 6, 5, 2], [4, 6, 1, 1]]
