"""A real GPU that PyTorch, CuPy or CUDA's own API use too."""

import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest
from test_cuda_hardware import run_script

import cruller

pytestmark = pytest.mark.usefixtures("gpu")
SLOW_ADD = """kernel void k(global int *p, int step) {
    uint x = get_global_id(0);
    for (int turn = 0; turn < 20000; turn++) x = x * x + 3;
    p[get_global_id(0)] += step + (x == 2); }"""
COUNT = 1 << 20


def add(kernel, array, step):
    kernel(array.queue, array.shape, None, array.data, np.int32(step))


@pytest.fixture(scope="module")
def kernel(run):
    return run.build(SLOW_ADD).all_kernels()[0]


@pytest.mark.parametrize("has_own_stream", [False, True])
def test_pytorch_and_a_queue_take_turns_on_one_tensor(queue, kernel, has_own_stream):
    torch = pytest.importorskip("torch")
    stream = torch.cuda.Stream() if has_own_stream else torch.cuda.current_stream()
    with torch.cuda.stream(stream):
        tensor = torch.zeros(COUNT + 1, dtype=torch.int32, device="cuda")[1:]  # it is aligned to 4 bytes only
        for _ in range(40):
            torch.cuda._sleep(2_000_000)
            tensor *= 3
            add(kernel, array := cruller.from_dlpack(tensor, queue), 1)
            back = torch.from_dlpack(cruller.to_dlpack(array))
            assert back.data_ptr() == tensor.data_ptr()
            back %= 1009
            cruller.wait_for_stream(queue, stream)
            add(kernel, array, 2)
            cruller.make_stream_wait(queue, stream)
        expected = 0
        for _ in range(40):
            expected = (expected * 3 + 1) % 1009 + 2
        assert (tensor == expected).all()


def test_cupy_takes_an_array_that_is_released_at_once(queue, kernel):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for step in range(10):
            add(kernel, array := pyopencl.array.zeros(queue, COUNT, np.int32), step)
            taken = cupy.from_dlpack(cruller.to_dlpack(array[5::2]))
            del array
            taken += 1
            assert (cruller.from_dlpack(cupy.ascontiguousarray(taken), queue).get() == step + 1).all()
        cruller.wait_for_stream(queue, stream)


def test_a_queue_runs_while_pytorch_captures_a_graph(context, kernel):
    torch = pytest.importorskip("torch")
    graph, tensor = torch.cuda.CUDAGraph(), torch.zeros(4, device="cuda")
    with torch.cuda.graph(graph, capture_error_mode="global"):
        tensor += 1
        add(kernel, array := pyopencl.array.zeros(cl.CommandQueue(context), COUNT + 77, np.int32), 5)
        assert (array.get() == 5).all()
    graph.replay()
    assert tensor.tolist() == [1] * 4


def test_a_reset_by_the_host_fails_only_the_contexts_before_it():
    ended = run_script("""
import ctypes
old = on('Cruller CUDA')
old('kernel void k(global int *p) { *p = 7; }', np.zeros(1, np.int32))
held = cl.Buffer(old.context, 0, 64)
assert ctypes.CDLL('libcuda.so.1').cuDevicePrimaryCtxReset_v2(0) == 0
print(seven('Cruller CUDA'))
try:
    cl.enqueue_fill_buffer(old.queue, held, np.int32(0), 0, 64).wait()
except cl.Error:
    del old, held
    print(seven('Cruller CUDA'))""")
    assert (ended.returncode, ended.stdout) == (0, "7\n7\n"), ended.stderr
    assert "has reset the GPU" in ended.stderr
