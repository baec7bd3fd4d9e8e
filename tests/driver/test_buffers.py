import numpy as np
import pyopencl as cl
import pytest
from raw_api import CL

STORAGE = [CL.MEM_COPY_HOST_PTR, CL.MEM_USE_HOST_PTR, CL.MEM_COPY_HOST_PTR | CL.MEM_ALLOC_HOST_PTR]


@pytest.mark.parametrize("flags", STORAGE)
@pytest.mark.parametrize("size", [4096, 300_032, 5 << 20])
def test_random_commands_agree_with_numpy(context, queue, flags, size):
    random = np.random.default_rng(size + flags)
    models = [random.integers(0, 256, size, np.uint8) for _ in range(2)]
    buffers = [cl.Buffer(context, flags, hostbuf=model.copy()) for model in models]
    views = [*zip(buffers, models, strict=True), (buffers[0].get_sub_region(1024, size - 2048), models[0][1024:-1024])]
    pending = []
    for _ in range(60):
        buffer, model = views[random.integers(3)]
        unit = 1 << int(random.integers(8))
        start, end = sorted(random.choice(len(model) // unit + 1, 2, replace=False) * unit)
        data, blocking = random.integers(0, 256, end - start, np.uint8), bool(random.integers(2))
        match random.choice(["write", "read", "fill", "copy", "map"]):
            case "write":
                pending.append(cl.enqueue_copy(queue, buffer, data, dst_offset=start, is_blocking=blocking))
                model[start:end] = data
            case "read":
                cl.enqueue_copy(queue, data, buffer, src_offset=start)
                np.testing.assert_array_equal(data, model[start:end])
            case "fill":
                cl.enqueue_fill_buffer(queue, buffer, data[:unit], start, end - start)
                model[start:end] = np.tile(data[:unit], (end - start) // unit)
            case "copy":
                source, source_model = views[0 if buffer is buffers[1] else 1]
                offset = random.integers(size - len(data) + 1)
                cl.enqueue_copy(queue, buffer, source, byte_count=len(data), src_offset=offset, dst_offset=start)
                model[start:end] = source_model[offset : offset + len(data)]
            case "map":
                mapped, _ = cl.enqueue_map_buffer(queue, buffer, CL.MAP_READ | CL.MAP_WRITE, start, len(data), np.uint8)
                np.testing.assert_array_equal(mapped, model[start:end])
                assert buffer.map_count == 1
                mapped[:] = model[start:end] = data
                mapped.base.release(queue)
    for buffer, model in views:
        result = np.empty_like(model)
        cl.enqueue_copy(queue, result, buffer)
        np.testing.assert_array_equal(result, model)


@pytest.mark.parametrize("unit", [1, 4, 128])
def test_transfers_that_go_past_the_cache_keep_to_their_bytes(context, queue, unit):
    size, random = 34 << 20, np.random.default_rng(unit)
    model = np.frombuffer(random.bytes(size), np.uint8).copy()
    buffer, result = cl.Buffer(context, CL.MEM_USE_HOST_PTR, hostbuf=np.zeros(size + 3, np.uint8)[3:]), model * 0
    cl.enqueue_copy(queue, buffer, model)
    cl.enqueue_copy(queue, result[5:-9], buffer, src_offset=5)
    assert np.array_equal(result[5:-9], model[5:-9]) and not result[:5].any() and not result[-9:].any()
    start, count = 3 * unit, size // unit - 8
    cl.enqueue_fill_buffer(queue, buffer, model[:unit], start, count * unit)
    model[start : start + count * unit] = np.tile(model[:unit], count)
    cl.enqueue_copy(queue, result, buffer)
    assert np.array_equal(result, model)


def test_a_map_of_the_hosts_memory_is_that_memory(context, queue):
    host = np.arange(1024, dtype=np.int32)
    part = cl.Buffer(context, CL.MEM_USE_HOST_PTR, hostbuf=host).get_sub_region(512, 512)
    cl.enqueue_fill_buffer(queue, part, np.int32(-1), 8, 4)
    mapped, _ = cl.enqueue_map_buffer(queue, part, CL.MAP_READ, 8, 2, np.int32)
    assert mapped.ctypes.data == host[130:].ctypes.data
    assert host[129:132].tolist() == [129, -1, 131]


def test_a_sub_buffer_inherits_flags_and_keeps_its_parent(context, queue):
    flags = CL.MEM_READ_ONLY | CL.MEM_HOST_READ_ONLY | CL.MEM_COPY_HOST_PTR
    parent = cl.Buffer(context, flags, hostbuf=np.arange(1 << 20, dtype=np.int32))
    part, result = parent.get_sub_region(4096, 4), np.empty(1, np.int32)
    parent.release()
    cl.enqueue_copy(queue, result, part)
    assert (part.flags, part.offset, result[0]) == (flags, 4096, 1024)


@pytest.mark.cpu_only
@pytest.mark.parametrize("size", [1, 1 << 16, 1 << 22])
def test_buffers_are_aligned_and_large_ones_start_in_different_cache_sets(context, queue, size):
    maps = [cl.enqueue_map_buffer(queue, cl.Buffer(context, 0, size), CL.MAP_READ, 0, 1, np.uint8) for _ in range(8)]
    offsets = [mapped.ctypes.data % 4096 for mapped, _ in maps]
    assert all(offset % (queue.device.mem_base_addr_align // 8) == 0 for offset in offsets)
    assert size == 1 or len(set(offsets)) == 8


@pytest.mark.long
def test_a_buffer_may_pass_four_gibibytes(context, queue, run):
    size = (1 << 32) + 4096
    if size > queue.device.max_mem_alloc_size:
        pytest.skip("the device has too little memory")
    buffer, result = cl.Buffer(context, 0, size), np.zeros(64, np.uint8)
    kernel = run.build(
        "kernel void mark(global uchar *p) { p[get_global_id(0)] = get_global_id(0) >> 32; }"
    ).all_kernels()[0]
    kernel.set_arg(0, buffer)
    cl.enqueue_nd_range_kernel(queue, kernel, (64,), None, ((1 << 32) - 32,))
    cl.enqueue_copy(queue, result, buffer, src_offset=(1 << 32) - 32)
    assert result.tolist() == [0] * 32 + [1] * 32
