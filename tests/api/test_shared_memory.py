"""Shared virtual memory: coarse, fine and the system's own."""

from itertools import pairwise

import numpy as np
import pyopencl as cl
import pytest

FLAGS = cl.svm_mem_flags
FINE = FLAGS.READ_WRITE | FLAGS.SVM_FINE_GRAIN_BUFFER


def launch(run, source, size, *pointers):
    (kernel,) = run.build(source, "-cl-std=CL3.0").all_kernels()
    kernel.set_args(*map(cl.SVM, pointers))
    return cl.enqueue_nd_range_kernel(run.queue, kernel, (size,), None)


@pytest.mark.needs("shared memory")
def test_coarse_memory_is_filled_copied_and_mapped(context, queue, run):
    first, second = (cl.csvm_empty(context, 1000, np.int32, alignment=128) for _ in "ab")
    cl.enqueue_svm_memfill(queue, cl.SVM(first), np.int32([1, 2]))
    launch(run, "kernel void k(global int *p) { p[get_global_id(0)] += get_global_id(0); }", 990, first[10:])
    cl.enqueue_copy(queue, cl.SVM(second), cl.SVM(first))
    cl.enqueue_svm_migrate_mem(queue, [cl.SVM(second)], 0)
    with cl.SVM(second).map_ro(queue) as view:
        assert np.array_equal(view, np.tile([1, 2], 500) + np.arange(-10, 990).clip(0))


@pytest.mark.cpu_only
def test_kernels_follow_the_hosts_pointers(run):
    nodes = [np.uint64([0, value]) for value in range(100)]
    for node, following in pairwise(nodes):
        node[0] = following.ctypes.data
    source = """typedef struct Node { global struct Node *next; ulong value; } Node;
                kernel void k(global Node *head) {
                    for (global Node *n = head->next; n; n = n->next) head->value += n->value; }"""
    launch(run, source, 1, nodes[0]).wait()
    assert nodes[0][1] == 4950


@pytest.mark.needs("shared memory")
def test_a_running_kernel_and_the_host_exchange_atomics(context, queue, run):
    ball = cl.svm_empty(context, FINE | FLAGS.SVM_ATOMICS, 1, np.int32)
    source = """kernel void k(global atomic_int *ball) {
        for (int turn = 1; turn < 10; turn += 2) {
            while (atomic_load_explicit(ball, memory_order_acquire, memory_scope_all_svm_devices) != turn) {}
            atomic_store_explicit(ball, turn + 1, memory_order_release, memory_scope_all_svm_devices);
        }}"""
    for _ in range(3):
        ball[0] = 0
        event = launch(run, source, 1, ball)
        queue.flush()
        for turn in range(1, 10, 2):
            ball[0] = turn
            while ball[0] == turn:
                pass
        event.wait()
        assert ball[0] == 10


@pytest.mark.needs("shared memory")
def test_a_buffer_knows_whether_it_lies_in_shared_memory(context):
    shared, plain = cl.svm_empty(context, FINE, 256, np.uint8), np.empty(256, np.uint8)
    buffers = [cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=host) for host in (shared, plain)]
    assert [each.uses_svm_pointer for each in (*buffers, buffers[0].get_sub_region(128, 8))] == [True, False, True]


@pytest.mark.parametrize(
    ("size", "alignment", "flags"),
    [(1 << 60, 0, FINE), (8, 3, FINE), (8, 256, FINE), (8, 0, FLAGS.SVM_ATOMICS), (8, 0, FINE | FLAGS.READ_ONLY)],
)
def test_invalid_allocations(context, size, alignment, flags):
    with pytest.raises(cl.Error):
        cl.SVMAllocation(context, size, alignment, flags)
