"""Rectangle commands, against the list of the bytes that each names."""

import numpy as np
import pyopencl as cl
import pytest

SIZE = 2048


def random_side(random, region):
    """An origin and pitches, with the offsets of the bytes that they cover."""
    row = region[0] + int(random.integers(9))
    pitches = row, row * (region[1] + int(random.integers(3)))
    return random_origin(random, region, pitches)


def random_origin(random, region, pitches):
    origin = tuple(int(random.integers(limit)) for limit in (24, 4, 3))
    z, y, x = np.indices(region[::-1]).reshape(3, -1)
    return origin, pitches, (origin[2] + z) * pitches[1] + (origin[1] + y) * pitches[0] + origin[0] + x


def contents(queue, buffer):
    cl.enqueue_copy(queue, result := np.empty(SIZE, np.uint8), buffer)
    return result


def test_reads_and_writes(context, queue):
    random, model = np.random.default_rng(1), np.zeros(SIZE, np.uint8)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=model)
    for step in range(300):
        region = tuple(int(random.integers(1, limit)) for limit in (12, 6, 4))
        (origin, pitches, inside), (host_origin, host_pitches, outside) = (random_side(random, region) for _ in "ab")
        where = {"buffer_origin": origin, "buffer_pitches": pitches, "region": region}
        where |= {"host_origin": host_origin, "host_pitches": host_pitches}
        host = random.integers(256, size=SIZE, dtype=np.uint8)
        expected = host.copy()
        if step % 2:
            cl.enqueue_copy(queue, host, buffer, **where)
            expected[outside] = model[inside]
        else:
            cl.enqueue_copy(queue, buffer, host, **where)
            model[inside] = host[outside]
        assert np.array_equal(host, expected) and np.array_equal(contents(queue, buffer), model)


@pytest.mark.parametrize("through_sub_buffer", [False, True])
def test_a_copy_is_refused_exactly_if_it_overlaps(context, queue, through_sub_buffer):
    random, overlaps = np.random.default_rng(2), 0
    model = random.integers(256, size=SIZE, dtype=np.uint8)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=model)
    target, start = (buffer[128:], 128) if through_sub_buffer else (buffer, 0)
    for _ in range(600):
        region = tuple(int(random.integers(1, limit)) for limit in (12, 6, 4))
        origin, pitches, read = random_side(random, region)
        to = random_side(random, region) if through_sub_buffer else random_origin(random, region, pitches)
        where = {"src_origin": origin, "src_pitches": pitches, "dst_origin": to[0], "dst_pitches": to[1]}
        if np.intersect1d(read, start + to[2]).size:
            overlaps += 1
            with pytest.raises(cl.Error, match="MEM_COPY_OVERLAP"):
                cl.enqueue_copy(queue, target, buffer, region=region, **where)
        else:
            cl.enqueue_copy(queue, target, buffer, region=region, **where)
            model[start + to[2]] = model[read]
        assert np.array_equal(contents(queue, buffer), model)
    assert 50 < overlaps < 550


@pytest.mark.parametrize(
    ("origin", "region", "pitches"),
    [
        ((0, 0, 0), (0, 1, 1), (0, 0)),
        ((1, 0, 0), (SIZE, 1, 1), (0, 0)),
        ((0, 0, 0), (8, 2, 1), (7, 0)),
        ((0, 0, 0), (8, 2, 2), (8, 8)),
        ((0, 0, 0), (8, 2, 2), (8, 20)),
        ((0, 1 << 61, 0), (8, 1, 1), (8, 0)),
        ((0, 0, 0), (8, 3, 1), (1 << 63, 0)),
        ((0, 0, 0), (1 << 32, 1 << 32, 1), (0, 0)),
    ],
)
def test_invalid_rectangles(context, queue, origin, region, pitches):
    buffer, host = cl.Buffer(context, 0, SIZE), np.empty(SIZE, np.uint8)
    with pytest.raises(cl.Error, match="INVALID_VALUE"):
        cl.enqueue_copy(
            queue, host, buffer, buffer_origin=origin, host_origin=(0,), region=region, buffer_pitches=pitches
        )
