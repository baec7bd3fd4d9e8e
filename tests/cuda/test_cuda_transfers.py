"""Copies, fills and maps, in the shapes that the CUDA backend treats apart. They hold for any device."""

import numpy as np
import pyopencl as cl

COPY = cl.mem_flags.COPY_HOST_PTR


def random_bytes(random, *shape):
    return random.integers(0, 256, shape, np.uint8)


def read(queue, buffer):
    result = np.empty(buffer.size, np.uint8)
    cl.enqueue_copy(queue, result, buffer)
    return result


def test_linear_copies_of_every_size(queue):
    random = np.random.default_rng(1)
    for size in (1, 1000, 65537, (4 << 20) - 1, (9 << 20) + 13):
        first, second = random_bytes(random, 2, size)
        buffer = cl.Buffer(queue.context, COPY, hostbuf=first)
        assert np.array_equal(read(queue, buffer), first)
        cl.enqueue_copy(queue, buffer, second)
        assert np.array_equal(read(queue, buffer), second)


def test_a_write_sees_the_earlier_read_into_its_source(queue):
    for size in (100, 100_000, 5 << 20):
        data, host = random_bytes(np.random.default_rng(2), size), np.zeros(size, np.uint8)
        first, second = cl.Buffer(queue.context, COPY, hostbuf=data), cl.Buffer(queue.context, 0, size)
        events = [cl.enqueue_copy(queue, *ends, is_blocking=False) for ends in ((host, first), (second, host))]
        assert np.array_equal(read(queue, second), data)
        cl.wait_for_events(events)


def test_fills_with_every_size_of_pattern(queue):
    random = np.random.default_rng(3)
    for size in (1, 2, 4, 8, 16, 32, 64, 128):
        for period in {1, min(size, 2), min(size, 4), size}:
            expected = random_bytes(random, 200 * size)
            buffer = cl.Buffer(queue.context, COPY, hostbuf=expected)
            pattern, count = np.tile(random_bytes(random, period), size // period), int(random.integers(1, 190))
            cl.enqueue_fill_buffer(queue, buffer, pattern, 3 * size, count * size)
            expected[3 * size : (3 + count) * size] = np.tile(pattern, count)
            assert np.array_equal(read(queue, buffer), expected)


def test_rectangles(queue):
    random = np.random.default_rng(4)
    for width in (*[40] * 30, (1 << 20) + 1):
        expected, host = random_bytes(random, 3, 4, width), random_bytes(random, 4, 5, 50)
        buffer = cl.Buffer(queue.context, COPY, hostbuf=expected)
        columns, rows, slices = (int(random.integers(1, most + 1)) for most in (39, 3, 2))
        cl.enqueue_copy(
            *(queue, buffer, host),
            **{"buffer_origin": (1, 1, 1), "host_origin": (2, 0, 1), "region": (columns, rows, slices)},
            **{"buffer_pitches": (width, 4 * width), "host_pitches": (50, 250)},
        )
        expected[1 : 1 + slices, 1 : 1 + rows, 1 : 1 + columns] = host[1 : 1 + slices, :rows, 2 : 2 + columns]
        assert np.array_equal(read(queue, buffer), expected.ravel())


def test_a_box_of_an_image_is_filled(queue):
    expected, colour = np.zeros((6, 7, 9, 4), np.uint32), np.array([1, 2, 3, 4], np.uint32)
    format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT32)
    image = cl.create_image(queue.context, COPY, format, (9, 7, 6), hostbuf=expected)
    cl.enqueue_fill_image(queue, image, colour, (1, 2, 1), (7, 3, 5))
    expected[1:6, 2:5, 1:8] = colour
    result = np.empty_like(expected)
    cl.enqueue_copy(queue, result, image, origin=(0, 0, 0), region=(9, 7, 6))
    assert np.array_equal(result, expected)


def test_maps_of_every_kind_of_buffer(queue):
    for flags in (COPY, COPY | cl.mem_flags.ALLOC_HOST_PTR, cl.mem_flags.USE_HOST_PTR):
        expected = random_bytes(np.random.default_rng(5), 1 << 18)
        buffer = cl.Buffer(queue.context, flags, hostbuf=expected.copy())
        part, access = buffer.get_sub_region(1024, 100_000), cl.map_flags.READ | cl.map_flags.WRITE
        mapped, _ = cl.enqueue_map_buffer(queue, part, access, 10, (90_000,), np.uint8)
        assert np.array_equal(mapped, expected[1034:91034])
        mapped[:] = expected[1034:91034] = 7
        mapped.base.release(queue)
        assert np.array_equal(read(queue, buffer), expected)
