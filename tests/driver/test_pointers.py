"""Unified shared memory, buffers with addresses, and the promises that pointers make."""

import ctypes
import re
import struct
import threading
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest
from harness.runner import changed_settings
from raw_api import CL, array_at

KINDS = ["Host", "Device", "Shared"]
ADD_IDS = "kernel void k(global int *p) { p[get_global_id(0)] += get_global_id(0); }"


@pytest.fixture
def allocate(api, context, device):
    """Gives an address, and frees what the test has not."""
    addresses = []

    def allocate(size, kind="Shared", properties=None, alignment=0):
        owner = [] if kind == "Host" else [device]
        assert getattr(api, f"{kind}MemAllocINTEL")(context, *owner, properties, size, alignment) == "SUCCESS"
        addresses.append(api.made)
        return api.made

    yield allocate
    for address in addresses:
        api.MemBlockingFreeINTEL(context, address)


def launch(api, run, source, size, *pointers, wait_for=None):
    (kernel,) = run.build(source, "-cl-std=CL3.0").all_kernels()
    for index, pointer in enumerate(pointers):
        assert api.SetKernelArgMemPointerINTEL(kernel, index, pointer) == "SUCCESS"
    return cl.enqueue_nd_range_kernel(run.queue, kernel, (size,), None, wait_for=wait_for)


@pytest.mark.parametrize("kind", KINDS)
def test_memory_is_filled_computed_on_and_copied(api, allocate, queue, run, kind):
    address, out = allocate(4000, kind), np.zeros(1000, np.int32)
    assert api.EnqueueMemFillINTEL(queue, address, np.int32([1, 2]), 8, 4000, 0, None, None) == "SUCCESS"
    assert api.EnqueueMemsetINTEL(queue, address, 0x100, 8, 0, None, None) == "SUCCESS"
    assert api.EnqueueMigrateMemINTEL(queue, address, 4000, 0, 0, None, None) == "SUCCESS"
    assert api.EnqueueMemAdviseINTEL(queue, address, 4000, 0, 0, None, None) == "SUCCESS"
    launch(api, run, ADD_IDS, 990, address + 40)
    assert api.EnqueueMemcpyINTEL(queue, True, out, address, 4000, 0, None, None) == "SUCCESS"
    assert np.array_equal(out, np.arange(-10, 990).clip(0) + np.array([0, 0, *np.tile([1, 2], 499)]))


@pytest.mark.parametrize("kind", KINDS)
def test_any_pointer_into_an_allocation_tells_of_it(api, allocate, context, device, kind):
    address = allocate(100, kind, [CL.MEM_ALLOC_FLAGS_INTEL, CL.MEM_ALLOC_WRITE_COMBINED_INTEL, 0], 64)

    def facts(pointer):
        names = [getattr(CL, f"MEM_ALLOC_{name}_INTEL") for name in ("BASE_PTR", "SIZE", "DEVICE", "FLAGS")]
        type = api.ask("GetMemAllocInfoINTEL", context, pointer, CL.MEM_ALLOC_TYPE_INTEL, dtype=np.uint32)
        return [*type, *(api.ask("GetMemAllocInfoINTEL", context, pointer, name)[0] for name in names)]

    type = getattr(CL, f"MEM_TYPE_{kind.upper()}_INTEL")
    assert facts(address) == facts(address + 99) == [type, address, 100, device.int_ptr * (kind != "Host"), 1]
    assert facts(address + 100) == facts(None) == [CL.MEM_TYPE_UNKNOWN_INTEL, 0, 0, 0, 0]
    assert api.MemFreeINTEL(context, address) == "SUCCESS"
    assert facts(address)[0] == CL.MEM_TYPE_UNKNOWN_INTEL


def test_misuse_is_refused(api, allocate, context, device, queue):
    address, placed = allocate(64), [CL.MEM_ALLOC_FLAGS_INTEL, CL.MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, 0]
    shared = cl.fsvm_empty(context, 4, np.int32)
    assert api.HostMemAllocINTEL(context, None, 0, 0) == "INVALID_BUFFER_SIZE"
    assert api.HostMemAllocINTEL(context, None, 1 << 60, 0) == "INVALID_BUFFER_SIZE"
    assert api.HostMemAllocINTEL(context, None, 8, 24) == "INVALID_VALUE"
    assert api.HostMemAllocINTEL(context, [1, 1, 0], 8, 0) == "INVALID_PROPERTY"
    assert api.DeviceMemAllocINTEL(context, device, placed, 8, 0) == "INVALID_PROPERTY"
    assert api.DeviceMemAllocINTEL(context, None, None, 8, 0) == "INVALID_DEVICE"
    assert api.MemFreeINTEL(context, address + 4) == api.MemFreeINTEL(context, shared) == "INVALID_VALUE"
    assert api.MemFreeINTEL(cl.Context([device]), address) == "INVALID_VALUE"
    assert api.EnqueueMemcpyINTEL(queue, True, address + 8, np.zeros(64), 64, 0, None, None) == "INVALID_VALUE"
    assert api.EnqueueMemcpyINTEL(queue, True, np.zeros(64), address, 65, 0, None, None) == "INVALID_VALUE"
    assert api.EnqueueMemcpyINTEL(queue, True, address, address + 8, 16, 0, None, None) == "MEM_COPY_OVERLAP"
    assert api.EnqueueMemsetINTEL(queue, address, 0, 65, 0, None, None) == "INVALID_VALUE"
    assert [api.MemFreeINTEL(context, each) for each in (None, address, address)] == ["SUCCESS"] * 2 + ["INVALID_VALUE"]


def test_memory_that_is_freed_lasts_for_the_commands_that_name_it(api, allocate, context, queue):
    address, gate, out = allocate(1 << 26), cl.UserEvent(context), np.zeros(16, np.int32)
    array_at(address, 16)[:] = 7
    assert api.EnqueueMemcpyINTEL(queue, False, out, address, 64, 1, [gate], None) == "SUCCESS"
    assert api.MemFreeINTEL(context, address) == "SUCCESS"
    gate.set_status(CL.COMPLETE)
    queue.finish()
    assert (out == 7).all()


def blocking_free_after(api, context, address, gate):
    threading.Timer(0.05, gate.set_status, [CL.COMPLETE]).start()
    assert api.MemBlockingFreeINTEL(context, address) == "SUCCESS"


@pytest.mark.parametrize("is_indirect", [False, True])
def test_a_blocking_free_waits_for_just_the_commands_that_may_use_it(api, allocate, context, run, is_indirect):
    used, other, gate = allocate(64), allocate(64, "Device"), cl.UserEvent(context)
    (kernel,) = run.build(ADD_IDS).all_kernels()
    api.SetKernelArgMemPointerINTEL(kernel, 0, allocate(64, "Host") if is_indirect else used)
    api.SetKernelExecInfo(kernel, CL.KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, 4, np.uint32([is_indirect]))
    event = cl.enqueue_nd_range_kernel(run.queue, kernel, (16,), None, wait_for=[gate])
    assert api.MemBlockingFreeINTEL(context, other) == "SUCCESS"
    blocking_free_after(api, context, used, gate)
    assert event.command_execution_status == CL.COMPLETE


def test_a_blocking_free_waits_for_just_the_replays_that_may_use_it(api, allocate, context, queue):
    used, other, gate, event = allocate(64), allocate(64), cl.UserEvent(context), np.zeros(1, np.uint64)
    assert api.CreateCommandBufferKHR(1, [queue], None) == "SUCCESS"
    recording = api.made
    api.CommandSVMMemFillKHR(recording, None, None, used, np.int32([1]), 4, 64, 0, None, None, None)
    api.FinalizeCommandBufferKHR(recording)
    assert api.EnqueueCommandBufferKHR(0, None, recording, 1, [gate], event) == "SUCCESS"
    api.ReleaseCommandBufferKHR(recording)
    assert api.MemBlockingFreeINTEL(context, other) == "SUCCESS"
    blocking_free_after(api, context, used, gate)
    assert cl.Event.from_int_ptr(int(event[0]), retain=False).command_execution_status == CL.COMPLETE


@pytest.mark.parametrize("call", ["ReadBuffer", "WriteBuffer", "ReadBufferRect", "WriteImage"])
def test_a_blocking_free_waits_for_transfers_with_memory_objects(api, allocate, context, queue, call):
    address, other, gate = allocate(128, "Host"), allocate(64, "Host"), cl.UserEvent(context)
    buffer, origin, event = cl.Buffer(context, 0, 64), [0, 0, 0], np.zeros(1, np.uint64)
    image = cl.create_image(context, 0, cl.ImageFormat(CL.R, CL.SIGNED_INT32), (4, 4))
    arguments = {
        "ReadBufferRect": (buffer, False, origin, origin, [16, 4, 1], 0, 0, 0, 0),
        "WriteImage": (image, False, origin, [4, 4, 1], 0, 0),
    }.get(call, (buffer, False, 0, 64))
    assert getattr(api, f"Enqueue{call}")(queue, *arguments, address + 64, 1, [gate], event) == "SUCCESS"
    assert api.MemBlockingFreeINTEL(context, other) == "SUCCESS"
    blocking_free_after(api, context, address, gate)
    assert cl.Event.from_int_ptr(int(event[0]), retain=False).command_execution_status == CL.COMPLETE


def test_memory_that_is_freed_lasts_for_a_buffer_on_it(script):
    script(f"""
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        from raw_api import CL, RawApi
        api, gate, out = RawApi(context.devices[0].platform), cl.UserEvent(context), np.zeros(4, np.int32)
        api.HostMemAllocINTEL(context, None, 1 << 26, 0)
        api.CreateBuffer(context, CL.MEM_USE_HOST_PTR, 16, address := api.made)
        buffer = cl.Buffer.from_int_ptr(api.made, retain=False)
        cl.enqueue_fill_buffer(queue, buffer, np.int32(7), 0, 16, wait_for=[gate])
        event = cl.enqueue_copy(queue, out, buffer, is_blocking=False)
        del buffer
        assert api.MemFreeINTEL(context, address) == "SUCCESS"
        gate.set_status(CL.COMPLETE)
        event.wait()
        assert (out == 7).all()
        """)


def test_a_blocking_free_waits_for_a_kernel_only_if_it_is_in_its_list(api, allocate, context, run):
    listed, other, gate = allocate(64), allocate(64), cl.UserEvent(context)
    (kernel,) = run.build("kernel void k() {}").all_kernels()
    for pointers in [other], [0, listed + 8]:
        name = CL.KERNEL_EXEC_INFO_USM_PTRS_INTEL
        assert api.SetKernelExecInfo(kernel, name, 8 * len(pointers), pointers) == "SUCCESS"
    event = cl.enqueue_nd_range_kernel(run.queue, kernel.clone(), (1,), None, wait_for=[gate])
    freeing = threading.Thread(target=api.MemBlockingFreeINTEL, args=(context, other))
    freeing.start()
    freeing.join(2)
    has_waited = freeing.is_alive()
    blocking_free_after(api, context, listed, gate)
    assert not has_waited and event.command_execution_status == CL.COMPLETE


def buffer_with_address(api, context, flags, size, host):
    properties = [CL.MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0]
    assert api.CreateBufferWithProperties(context, properties, flags, size, host) == "SUCCESS"
    buffer = cl.Buffer.from_int_ptr(api.made, retain=False)
    return buffer, int(api.ask("GetMemObjectInfo", buffer, CL.MEM_DEVICE_ADDRESS_EXT)[0])


def test_a_launch_keeps_the_buffers_whose_addresses_its_kernel_lists(api, context, run):
    buffer, address = buffer_with_address(api, context, CL.MEM_COPY_HOST_PTR, 4, np.int32([7]))
    (kernel,) = run.build("kernel void k(global long *p) { *p = *(global int *)*p; }").all_kernels()
    table, gate = cl.Buffer(context, CL.MEM_COPY_HOST_PTR, hostbuf=np.int64([address])), cl.UserEvent(context)
    kernel.set_args(table)
    assert api.SetKernelExecInfo(kernel, CL.KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, 8, [address]) == "SUCCESS"
    assert api.SetKernelExecInfo(kernel, CL.KERNEL_EXEC_INFO_USM_PTRS_INTEL, 0, None) == "SUCCESS"
    destroyed = threading.Event()
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(lambda *_: destroyed.set())
    assert api.SetMemObjectDestructorCallback(buffer, callback, None) == "SUCCESS"
    cl.enqueue_nd_range_kernel(run.queue, kernel, (1,), None, wait_for=[gate])
    del buffer
    was_early = destroyed.is_set()
    gate.set_status(CL.COMPLETE)
    cl.enqueue_copy(run.queue, out := np.zeros(1, np.int64), table)
    assert destroyed.wait(10) and not was_early and out == [7]


def test_a_buffer_with_an_address_sets_no_bounds_to_the_host_memory_around_it(api, context, queue, run):
    host, out = np.arange(64, dtype=np.int32), np.zeros(64, np.int32)
    front, _ = buffer_with_address(api, context, CL.MEM_USE_HOST_PTR, 64, host)
    assert api.EnqueueMemcpyINTEL(queue, True, out, host, 256, 0, None, None) == "SUCCESS"
    assert np.array_equal(out, host)
    assert cl.Buffer(context, CL.MEM_USE_HOST_PTR, hostbuf=host).size == 256
    del front


@pytest.mark.cpu_only  # it takes the host's own memory
def test_a_pointer_beside_a_buffer_with_an_address_is_not_taken_for_one_into_it(api, context, run):
    host = np.full(64, 5, np.int32)
    front, _ = buffer_with_address(api, context, CL.MEM_USE_HOST_PTR, 64, host)
    with changed_settings({"CRULLER_SPECIALIZE": "always"}):
        (kernel,) = run.build("kernel void k(global int *a, global int *b) { a[16] = 1; a[16] += *b; }").all_kernels()
        kernel.set_args(cl.SVM(host[16:]), back := cl.Buffer(context, CL.MEM_USE_HOST_PTR, hostbuf=host[32:]))
        cl.enqueue_nd_range_kernel(run.queue, kernel, (1,), None).wait()
    assert host[32] == 2
    del front, back


def test_a_buffer_has_an_address_if_it_asks_for_one(api, context, queue, run):
    properties = [CL.MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0]
    assert (
        api.CreateBufferWithProperties(context, properties, CL.MEM_COPY_HOST_PTR, 1024, np.ones(256, np.int32))
        == "SUCCESS"
    )
    buffer, out = cl.Buffer.from_int_ptr(api.made, retain=False), np.zeros(256, np.int32)
    assert api.ask("GetMemObjectInfo", buffer, CL.MEM_PROPERTIES).tolist() == properties
    (start,), (half,) = (
        api.ask("GetMemObjectInfo", each, CL.MEM_DEVICE_ADDRESS_EXT) for each in (buffer, buffer[512:])
    )
    assert half == start + 512
    (kernel,) = run.build(ADD_IDS).all_kernels()
    assert api.SetKernelArgDevicePointerEXT(kernel, 0, int(half)) == "SUCCESS"
    cl.enqueue_nd_range_kernel(queue, kernel, (128,), None)
    cl.enqueue_copy(queue, out, buffer)
    assert np.array_equal(out, 1 + np.arange(-128, 128).clip(0))
    plain = cl.Buffer(context, 0, 8)
    assert api.GetMemObjectInfo(plain, CL.MEM_DEVICE_ADDRESS_EXT, 8, out, None) == "INVALID_OPERATION"
    (other,) = run.build("kernel void k(long n) {}").all_kernels()
    assert api.SetKernelArgDevicePointerEXT(other, 0, int(half)) == "INVALID_ARG_INDEX"


# What pointers promise

IN_A_STRUCT = """typedef struct { global int *to; int count; const global int *from; } Job;
    kernel void k(Job job) {
        int i = get_global_id(0);
        if (i < job.count) { job.to[i] = 1; job.to[i] += job.from[i]; }
    }"""
AS_ARGUMENTS = """kernel void k(global int *to, int count, const global int *from) {
    int i = get_global_id(0); if (i < count) { to[i] = 1; to[i] += from[i]; } }"""
WIDE, DISJOINT = 1, 4


def test_a_null_pointer_in_a_struct_may_be_the_base_of_an_address(run_each):
    source = """typedef struct { global char *base; ulong offset; } View;
    kernel void k(global int *out, View view) {
        size_t i = get_global_id(0);
        view.offset += (ulong)out;
        out[i] = 1;
        ((global int *)(view.base + view.offset))[i] += i;
    }"""
    assert run_each(source, np.zeros(64, np.int32), bytes(16), options="-cl-std=CL3.0").tolist() == [*range(1, 65)]


@pytest.mark.cpu_only  # it takes the host's own memory
@pytest.mark.parametrize("source", [IN_A_STRUCT, AS_ARGUMENTS], ids=["struct", "arguments"])
def test_pointers_make_the_promises_that_hold(script, source):
    result = script(
        f"""
        import struct
        (kernel,) = run.build({source!r}, "-cl-std=CL3.0").all_kernels()
        first, second = (cl.fsvm_empty(context, 200, np.int32) for _ in "ab")
        own = np.zeros(200, np.int32)
        for to, source, expected in [(first[50:], second, 6), (first, first, 2), (own, second, 6), (own, own, 2)]:
            to[:] = source[:] = 5
            if kernel.num_args == 1:
                kernel.set_arg(0, struct.pack("PiP", to.ctypes.data, 100, source.ctypes.data))
            else:
                kernel.set_args(cl.SVM(to), np.int32(100), cl.SVM(source))
            cl.enqueue_nd_range_kernel(queue, kernel, (128,), None).wait()
            assert to[:101].tolist() == [expected] * 100 + [5]
        """,
        CRULLER_SPECIALIZE="always",
        CRULLER_LOG="1",
    )
    found = re.findall(r"hot variant ready \(flags (\w+), fixed arguments (\w+)", result.stderr)
    assert [int(flags, 16) & (WIDE | DISJOINT) for flags, _ in found] == [DISJOINT, 0, WIDE]
    assert all(int(fixed, 16).bit_count() == 1 for _, fixed in found)


@pytest.mark.parametrize("seed", range(4))
def test_pointers_that_overlap_in_any_way(api, allocate, run, seed):
    """One item does all, so each order of reads and writes shows."""
    source = """typedef struct { global int *p[3]; long at; } Job;
        kernel void k(Job job, global int *out) {
            for (int i = -4; i < 4; i++) {
                job.p[0][i] += job.p[1][i]; out[i] += job.p[2][i + 1]; job.p[CHOSEN][-i] ^= out[i] + job.p[0][i];
            }}"""
    random = np.random.default_rng(seed)
    chosen = ["1", "job.at"][seed % 2]
    with changed_settings({"CRULLER_SPECIALIZE": "always"}):  # a kernel may read this as soon as it is created
        (kernel,) = run.build(source, f"-cl-std=CL3.0 -DCHOSEN={chosen}").all_kernels()
    starts = [allocate(80) for _ in range(4)]
    memory = [array_at(start, 20) for start in starts]
    for _ in range(12):
        for each in memory:
            each[:] = random.integers(0, 99, 20)
        owners = random.permutation(4) if random.random() < 0.5 else random.integers(0, 4, 4)
        places = [(int(owner), int(random.integers(5, 15))) for owner in owners]
        model = [each.copy() for each in memory]
        (a, at_a), (b, at_b), (c, at_c), (out, at_out) = ((model[owner], at) for owner, at in places)
        for i in range(-4, 4):
            a[at_a + i] += b[at_b + i]
            out[at_out + i] += c[at_c + i + 1]
            b[at_b - i] ^= out[at_out + i] + a[at_a + i]
        *members, last = (starts[owner] + 4 * at for owner, at in places)
        kernel.set_arg(0, struct.pack("PPPq", *members, 1))
        api.SetKernelArgMemPointerINTEL(kernel, 1, last)
        with changed_settings({"CRULLER_SPECIALIZE": "always"}):
            cl.enqueue_nd_range_kernel(run.queue, kernel, (1,), None).wait()
        assert np.array_equal(memory, model), places
