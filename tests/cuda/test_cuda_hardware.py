"""What only a real GPU can show. Run with --platform 'Cruller CUDA'."""

import math
import os
import subprocess
import sys
import time

import numpy as np
import pyopencl as cl
import pytest
from harness import Local, Runner, find_device

pytestmark = pytest.mark.usefixtures("gpu")
CL3 = "-cl-std=CL3.0"


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    ("size", "local"), [((5, 140001, 1), (2, 2, 1)), ((3, 2, 70001), (2, 2, 1)), ((77, 9, 7), (32, 4, 3))]
)
def test_ids_in_a_grid_that_is_cut_into_parts(run_each, size, local, grouped):
    source = """kernel void k(global long *out) {
        for (int d = 0; d < 3; d++) out[get_global_linear_id() * 3 + d] += get_global_id(d) EXTRA; }"""
    extra = "+ 1000000 * (get_local_size(d) + 100 * (get_local_id(d) + 100 * get_group_id(d)))" if grouped else ""
    out, offset = np.zeros((*size[::-1], 3), np.int64), np.array([5, 6, 7])
    run_each(source.replace("EXTRA", extra), out, size=size, local=local, offset=tuple(offset.tolist()), options=CL3)
    index = np.moveaxis(np.indices(size[::-1])[::-1], 0, -1)
    group, within = np.divmod(index, local)
    length = np.minimum(local, size - group * local)
    assert np.array_equal(out, index + offset + grouped * 1000000 * (length + 100 * (within + 100 * group)))


@pytest.mark.parametrize("count", [1 << 21, (1 << 21) + 2, 3_000_001])
@pytest.mark.parametrize("dtype", ["uchar", "float", "double"])
@pytest.mark.parametrize("index", ["i", "i + 1", "n - 1 - i", "i / 2"])
def test_several_items_in_one_thread(run_each, count, dtype, index):
    source = f"""kernel void k(global {dtype} *out, global const {dtype} *in, int n) {{
        int i = get_global_id(0); if (i < n) out[i] += in[{index}]; }}"""
    out, data = np.random.default_rng(0).integers(0, 100, (2, count + 1)).astype({"uchar": "u1"}.get(dtype, dtype[0]))
    for n in (count, count - 77):
        expected, i = out.copy(), np.arange(n)
        expected[:n] += data[{"i": i, "i + 1": i + 1, "n - 1 - i": n - 1 - i, "i / 2": i // 2}[index]]
        assert np.array_equal(run_each(source, out, data, np.int32(n), size=count), expected)


@pytest.mark.parametrize("count", [256, 1 << 15, 1 << 21])
def test_each_kernel_sees_all_that_the_one_before_it_wrote(queue, count):
    """Launches overlap, and their read-only loads pass the coherent cache. The kernel turns hot on the way."""
    source = """kernel void k(global uint *out, global const uint *in, uint n) {
        uint i = get_global_id(0); out[i] = in[(i + n / 2 + 33) % n] + 1 + get_local_id(1); }"""
    for text in (source, source.replace(" + get_local_id(1)", "")):
        (kernel,), data = Runner(queue).build(text).all_kernels(), np.arange(count, dtype=np.uint32)
        buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) for _ in range(2)]
        steps, end = 0, time.monotonic() + 1
        while time.monotonic() < end:
            kernel.set_args(buffers[1 - steps % 2], buffers[steps % 2], np.uint32(count))
            cl.enqueue_nd_range_kernel(queue, kernel, (count,), (256,))
            steps += 1
        result = np.empty_like(data)
        cl.enqueue_copy(queue, result, buffers[steps % 2])
        assert np.array_equal(result, np.roll(data, -steps * (count // 2 + 33)) + steps)


@pytest.mark.parametrize(("size", "local"), [((1,), None), ((77, 9), (32, 4)), ((8191,), None), ((8192,), (64,))])
def test_another_queue_sees_all_of_a_small_kernel_that_has_signalled(queue, size, local):
    source = """kernel void k(global uint *out) {
        uint i = get_global_linear_id(), x = out[i];
        for (uint turn = 0; turn < i % 97 * 8; turn++) x = x * 3 + 1;
        out[i] = x + 1; }"""
    (kernel,), other = Runner(queue).build(source, CL3).all_kernels(), cl.CommandQueue(queue.context)
    expected, found = np.zeros((2, math.prod(size)), np.uint32)
    buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=expected)
    steps = (np.arange(len(found)) % 97 * 8).tolist()
    factor, term = (np.uint32([rule(3**step) % 2**32 for step in steps]) for rule in (int, lambda power: power // 2))
    for _ in range(500):
        kernel(queue, size, local, buffer).wait()
        cl.enqueue_copy(other, found, buffer)
        expected = expected * factor + term + 1
        assert np.array_equal(found, expected)


def test_a_kernel_sees_what_another_queue_wrote_since_the_last_one(queue):
    source = (
        "kernel void k(global int *out, global const int *in) { out[get_global_id(0)] = in[get_global_id(0) ^ 5]; }"
    )
    (kernel,), other = Runner(queue).build(source).all_kernels(), cl.CommandQueue(queue.context)
    (out, given), found = (cl.Buffer(queue.context, 0, 4096) for _ in range(2)), np.empty(1024, np.int32)
    for turn in range(10000):
        cl.enqueue_copy(other, given, np.full_like(found, turn))
        kernel(queue, found.shape, None, out, given).wait()
        cl.enqueue_copy(other, found, out)
        assert (found == turn).all()


@pytest.mark.parametrize("options", ["", "-cl-fast-relaxed-math"])
def test_approximations_of_a_fixed_argument_give_the_general_variant_s_bits(workers, options):
    terms = ["x / n", "n / x", "x / 7", "sqrt(y)", "rsqrt(y)", "exp(y / 64)", "log(y)", "pow(y, x)", "native_sin(y)"]
    terms += ["native_recip(y)", "rsqrt((double)n)", "log((double)n)"]
    stores = "".join(f"out[get_global_id(0) * {len(terms)} + {at}] = {term};" for at, term in enumerate(terms))
    source = f"kernel void k(global double *out, int n) {{ float x = get_global_id(0) * 0.01f + 1, y = n; {stores} }}"
    for n in np.int32([3, 7, 13, 101, 768, 999, 1237, 4001]):
        general, hot = (
            workers[name](source, np.zeros((64, len(terms))), n, options=options) for name in ("general", "hot")
        )
        assert [term for term, same in zip(terms, (general == hot).all(0), strict=True) if not same] == []


def test_collectives_fit_beside_all_of_local_memory(run_each, gpu):
    source = """kernel void k(global int *out, local int *all, int n) {
        for (int i = get_local_id(0); i < n; i += get_local_size(0)) all[i] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = work_group_scan_inclusive_add(all[n - 1 - get_local_id(0)]); }"""
    n, out = gpu.local_mem_size // 4, np.zeros(1024, np.int32)
    run_each(source, out, Local(4 * n), np.int32(n), local=1024, options=CL3)
    assert np.array_equal(out, np.cumsum(n - 1 - np.arange(1024)))


def test_lanes_that_have_drifted_apart_meet_for_a_collective(run_each):
    source = """kernel void k(global uint *out) {
        uint x = get_global_id(0);
        while (x % 7) { if (x % 5 == 0) break; x = x * 3 + 1; }
        out[get_global_id(0)] = sub_group_reduce_add(x); }"""
    x = np.arange(96, dtype=np.uint32)
    while (live := (x % 7 != 0) & (x % 5 != 0)).any():
        x[live] = x[live] * 3 + 1
    out = run_each(source, np.zeros_like(x), local=96, options=CL3)
    assert np.array_equal(out, x.reshape(3, 32).sum(1, dtype=np.uint32).repeat(32))


def test_a_buffer_over_four_gibibytes(queue):
    size = (4 << 30) + 4096
    if queue.device.max_mem_alloc_size < size:
        pytest.skip("the GPU is too small")
    buffer, tail = cl.Buffer(queue.context, 0, size), np.empty(8192, np.uint8)
    (kernel,) = (
        Runner(queue)
        .build("kernel void k(global uchar *p) { p[get_global_id(0)] = get_global_id(0) % 251; }")
        .all_kernels()
    )
    kernel(queue, (size,), None, buffer)
    cl.enqueue_copy(queue, tail, buffer, src_offset=size - tail.size)
    assert np.array_equal(tail, np.arange(size - tail.size, size) % 251)


def test_running_out_of_memory_is_an_error_that_passes(queue, run):
    held = []
    with pytest.raises(cl.MemoryError):
        for _ in range(3):
            held.append(cl.Buffer(queue.context, 0, queue.device.max_mem_alloc_size))
    held.clear()
    assert run("kernel void k(global int *p) { p[0] = 7; }", np.zeros(1, np.int32))[0] == 7


def test_a_binary_moves_between_the_platforms(run):
    on_cpu = Runner(cl.CommandQueue(cl.Context([find_device("Cruller")])))
    for first, second in ((on_cpu, run), (run, on_cpu)):
        program = first.build("kernel void k(global int *p) { p[get_global_id(0)] *= 3; }")
        moved = cl._cl._Program(second.context, second.context.devices, program.get_info(cl.program_info.BINARIES))
        moved._build(options=b"")
        assert second(moved, np.arange(4, dtype=np.int32)).tolist() == [0, 3, 6, 9]


def test_profiling_agrees_with_the_host_s_clock(context):
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    source = (
        "kernel void k(global float *p) { float x = *p; for (int i = 0; i < 1 << 22; i++) x = x * x + 0.1f; *p = x; }"
    )
    (kernel,), buffer = Runner(queue).build(source).all_kernels(), cl.Buffer(context, 0, 4)
    kernel(queue, (1,), None, buffer).wait()
    before = time.monotonic_ns()
    events = [kernel(queue, (1,), None, buffer) for _ in range(3)]
    queue.finish()
    times = [before, *(at for event in events for at in (event.profile.start, event.profile.end)), time.monotonic_ns()]
    assert times == sorted(times)
    assert all(event.profile.end - event.profile.start > 1 << 22 for event in events)  # no GPU does a step in 1 ns


def run_script(body):
    head = "import os, numpy as np, pyopencl as cl, harness\n"
    head += "on = lambda name: harness.Runner(cl.CommandQueue(cl.Context([harness.find_device(name)])))\n"
    head += "seven = lambda name: on(name)('kernel void k(global int *p) { *p = 7; }', np.zeros(1, np.int32))[0]\n"
    settings = {"CRULLER_LOG": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(
        [sys.executable, "-c", head + body], env=os.environ | settings, capture_output=True, text=True
    )


def test_a_wild_kernel_is_an_error_and_the_host_lives():
    ended = run_script("""
try:
    on('Cruller CUDA')('kernel void k(global int *p, long at) { p[at] = 1; }', np.zeros(1, np.int32), np.int64(1 << 28))
except cl.Error:
    print(seven('Cruller'))""")
    assert (ended.returncode, ended.stdout) == (0, "7\n"), ended.stderr
    assert "illegal memory access" in ended.stderr


def test_a_child_can_use_the_gpu_after_its_parent_used_the_cpu():
    ended = run_script("""
seven('Cruller')
if os.fork() == 0:
    print(seven('Cruller CUDA'), flush=True)
    os._exit(0)
os.wait()""")
    assert ended.stdout == "7\n", ended.stderr
