"""Pipes between kernels."""

import numpy as np
import pyopencl as cl
import pytest
from harness import CONFIGURATIONS
from harness.runner import changed_settings

pytestmark = pytest.mark.cpu_only
SOURCE = """typedef struct { int id; short twice; } Packet;
kernel void put(write_only pipe Packet p, global int *status) {
    int i = get_global_id(0);
    Packet packet = {i, 2 * i};
    status[i] = write_pipe(p, &packet);
}
kernel void take(read_only pipe Packet p, global int *ids) {
    Packet packet;
    ids[get_global_id(0)] = read_pipe(p, &packet) ? -1 : packet.twice == (short)(2 * packet.id) ? packet.id : -2;
}
#define TOGETHER(scope, size, own) \\
kernel void put_##scope(write_only pipe Packet p, global int *status) { \\
    int i = get_global_id(0); \\
    reserve_id_t id = scope##_reserve_write_pipe(p, size); \\
    status[i] = is_valid_reserve_id(id) ? write_pipe(p, id, own, &(Packet){i, 2 * i}) : -1; \\
    scope##_commit_write_pipe(p, id); \\
} \\
kernel void take_##scope(read_only pipe Packet p, global int *ids) { \\
    Packet packet = {-1}; \\
    reserve_id_t id = scope##_reserve_read_pipe(p, size); \\
    if (is_valid_reserve_id(id)) read_pipe(p, id, size - 1 - own, &packet); \\
    scope##_commit_read_pipe(p, id); \\
    ids[get_global_id(0)] = packet.id; \\
}
TOGETHER(work_group, get_local_size(0), get_local_id(0))
TOGETHER(sub_group, get_sub_group_size(), get_sub_group_local_id())
kernel void ask(write_only pipe Packet p, global int *out) {
    out[0] = get_pipe_num_packets(p), out[1] = get_pipe_max_packets(p);
    out[2] = is_valid_reserve_id(CLK_NULL_RESERVE_ID);
    reserve_id_t id = reserve_write_pipe(p, 2);
    out[3] = write_pipe(p, id, 2, &(Packet){0}), out[4] = is_valid_reserve_id(reserve_write_pipe(p, 1000));
}"""


@pytest.fixture(params=["quick", "general", "hot", "width1"])
def call(request, run):
    """Launches a kernel on a pipe, and gives its other argument."""
    with changed_settings(CONFIGURATIONS[request.param]):
        program = run.build(SOURCE, "-cl-std=CL2.0")

        def call(name, pipe, items, queue=run.queue, local=None):
            out = cl.fsvm_empty(run.context, max(items, 5), np.int32)
            event = cl.Kernel(program, name)(queue, (items,), local, pipe, cl.SVM(out))
            return (out, event) if queue is not run.queue else (event.wait(), out)[1]

        yield call


def test_a_full_pipe_and_an_empty_one_refuse(context, call):
    pipe = cl.Pipe(context, 0, 8, 100)
    for count in (70, 130, 100):  # they go round the ring
        status, ids = call("put", pipe, count), call("take", pipe, 150)
        assert (status == 0).sum() == min(count, 100)
        assert sorted(ids) == [-1] * (150 - min(count, 100)) + np.flatnonzero(status == 0).tolist()


@pytest.mark.parametrize(("scope", "size"), [("work_group", 32), ("sub_group", 16)])
def test_a_reservation_keeps_its_packets_together(context, call, scope, size):
    pipe = cl.Pipe(context, 0, 8, 5 * size + 3)
    for _ in range(2):
        status = call(f"put_{scope}", pipe, 256, local=(32,))
        runs = call(f"take_{scope}", pipe, 256, local=(32,)).reshape(-1, size)
        written = np.flatnonzero(status == 0).reshape(5, size)[:, ::-1]
        assert sorted(runs.tolist()) == [[-1] * size] * (256 // size - 5) + written.tolist()


def test_queries_and_indices_outside_a_reservation(context, call):
    pipe = cl.Pipe(context, 0, 8, 100)
    call("put", pipe, 7)
    assert call("ask", pipe, 1).tolist() == [7, 100, 0, -1, 0]
    assert (pipe.get_pipe_info(cl.pipe_info.PACKET_SIZE), pipe.get_pipe_info(cl.pipe_info.MAX_PACKETS)) == (8, 100)


def test_a_writer_and_a_reader_may_run_at_once(context, call):
    pipe, queues = cl.Pipe(context, 0, 8, 37), [cl.CommandQueue(context) for _ in range(2)]
    rounds = [
        [call(name, pipe, 3000, queue) for name, queue in zip(("put", "take"), queues, strict=True)] for _ in range(20)
    ]
    cl.wait_for_events([event for each in rounds for _, event in each])
    written = np.concatenate([np.flatnonzero(status == 0) for (status, _), _ in rounds])
    taken = np.concatenate([*(ids for _, (ids, _) in rounds), call("take", pipe, 37)])
    assert sorted(taken[taken != -1]) == sorted(written)
