"""What a host may do while its kernels' first code is being made."""

import os
import subprocess
import sys

import pytest

from cruller.opencl.protocol import LOCK_FILE
from cruller.opencl.timeline import SpanKind
from cruller.profiler.recording import Recording

pytestmark = pytest.mark.cpu_only

SOURCE = """
kernel void add(global int *p, int n) { p[get_global_id(0)] += n; }
kernel void other(global int *p) { *p = 1; }
"""
OPENING = f"""
import time
queue, program = run.queue, run.build({SOURCE!r})
values = np.zeros(1000, np.int32)
buffer = cl.Buffer(run.context, cl.mem_flags.USE_HOST_PTR, hostbuf=values)
def add(n, queue=queue):
    return cl.Kernel(program, "add")(queue, values.shape, None, buffer, np.int32(n))
def open_gate():
    open(os.environ["KEY"], "w").close()
"""


@pytest.fixture
def pending(host, gate):
    """Gives the settings for a host that finds SOURCE in the cache, but no code, and whose compiler is held up."""
    host(f"run.build({SOURCE!r})")
    return {"CRULLER_TIER": None, "CRULLER_PYTHON": gate.python, "KEY": gate.key}


def test_the_enqueueing_call_returns_before_the_code_is_there(host, pending):
    code = """
events = [add(1), add(2)]
queue.flush()
elsewhere, copy = cl.CommandQueue(run.context), np.ones(1000, np.int32)
cl.enqueue_copy(elsewhere, copy, buffer)
print([event.command_execution_status > cl.command_execution_status.RUNNING for event in events], copy.any())
open_gate()
queue.finish()
print(set(values.tolist()))
"""
    assert host(OPENING + code, **pending) == "[True, True] False\n{3}"


def test_a_launch_that_gets_no_code_fails_through_its_event_and_the_next_blocking_call(host, pending):
    code = """
def error_of(call):
    try:
        call()
    except cl.Error as error:
        return cl.status_code.to_string(error.code)
event = add(1)
print(error_of(queue.finish), cl.status_code.to_string(event.command_execution_status), error_of(lambda: add(1)))
print("not available" in program.get_build_info(queue.device, cl.program_build_info.LOG), values.any())
del os.environ["CRULLER_PYTHON"]
print(value("7"))
"""
    output = host(OPENING + code, **pending | {"CRULLER_PYTHON": "/bin/false"})
    assert output.split() == [*["OUT_OF_RESOURCES"] * 3, "True", "False", "7"]


@pytest.mark.parametrize(
    "transfer",
    [
        "cl.enqueue_copy(queue, np.empty(1, np.int32), other)",
        "cl.enqueue_copy(queue, other, np.zeros(1, np.int32))",
        "cl.enqueue_map_buffer(queue, other, cl.map_flags.READ, 0, 1, np.int32)",
    ],
    ids=["read", "write", "map"],
)
def test_pyopencl_raises_from_the_transfer_after_a_launch_that_got_no_code(host, pending, transfer):
    code = f"""
other = cl.Buffer(queue.context, 0, 4)
add(1)
try:
    {transfer}
except cl.Error as error:
    print(cl.status_code.to_string(error.code))
"""
    output = host(OPENING + code, **pending | {"CRULLER_PYTHON": "/bin/false"})
    assert output == "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"


def test_parent_and_child_both_get_the_code_that_was_being_made_at_the_fork(host, pending):
    code = """
add(1)
time.sleep(0.05)
if not os.fork():
    event = add(20, cl.CommandQueue(run.context))
    open_gate()
    event.wait()
    print(set(values.tolist()))
    os._exit(0)
assert os.wait()[1] == 0
queue.finish()
print(set(values.tolist()))
"""
    assert host(OPENING + code, **pending) == "{20}\n{1}"


def test_a_daemon_keeps_nothing_of_the_request_that_its_parent_left(host, pending):
    """The compiler would wait for ever to send a long answer to its socket, and others would wait for its claim."""
    code = f"""
from contextlib import suppress
def held():
    found = set()
    for name in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            found.add(os.readlink(f"/proc/self/fd/{{name}}"))
    return {{each for each in found if each.startswith("socket:") or each.endswith({LOCK_FILE!r})}}
before = held()
add(1)
while len(held() - before) < 3:
    time.sleep(0.01)
if os.fork():
    os._exit(0)
print(len(held() - before))  # the compiler's own socket is shared
event = add(20, cl.CommandQueue(run.context))
open_gate()
event.wait()
print(set(values.tolist()))
"""
    assert host(OPENING + code, **pending) == "1\n{20}"


def test_a_hot_variant_that_fails_does_not_start_compilers_without_end(host, start_host, pending):
    for tier in ("quick", "general"):
        host(OPENING + "add(1).wait()", CRULLER_TIER=tier)
    code = """
kernel, start = cl.Kernel(program, "add"), cl.UserEvent(run.context)
large = cl.Buffer(run.context, cl.mem_flags.READ_WRITE, 1 << 24)
for _ in range(500):
    kernel(queue, (1 << 22,), None, large, np.int32(1), wait_for=[start])
start.set_status(cl.command_execution_status.COMPLETE)
queue.finish()
"""
    process = start_host(OPENING + code, **pending | {"CRULLER_PYTHON": "/bin/false"}, CRULLER_LOG="1")
    log = process.communicate()[1]
    assert process.returncode == 0 and "general variant ready" in log
    assert 0 < log.count("starting the compiler") < 30


def test_a_launch_outlives_all_its_objects_while_it_waits(host, pending):
    code = """
event = add(5)
del add, buffer, program, queue, run
open_gate()
event.wait()
print(set(values.tolist()))
"""
    assert host(OPENING + code, **pending) == "{5}"


def test_a_host_may_end_while_a_launch_waits(host, pending):
    assert host(OPENING + "add(1); queue.flush(); print('end')", **pending) == "end"


def test_a_kernel_runs_inside_a_library_s_constructor(host, tool, tmp_path):
    """There the host holds the dynamic linker's lock, which the thread that loads the code needs too."""
    text = """#include <stdlib.h>
    __attribute__((constructor)) static void call(void) { ((void (*)(void))atol(getenv("CALLBACK")))(); }"""
    library = tmp_path / "library.so"
    subprocess.run([tool("gcc"), "-shared", "-fPIC", "-xc", "-", "-o", library], input=text, text=True, check=True)
    code = f"""
import ctypes
@ctypes.CFUNCTYPE(None)
def construct():
    source = "kernel void k(global int *p) {{ p[get_global_id(0)] += 3; }}"
    print(set(run(source, np.zeros(1 << 22, np.int32))[::99].tolist()), value("4"))
os.environ["CALLBACK"] = str(ctypes.cast(construct, ctypes.c_void_p).value)
ctypes.CDLL({str(library)!r})
print(value("5"))
"""
    assert host(code, CRULLER_TIER=None) == "{3} 4\n5"


def test_creating_kernels_never_starts_the_compiler(start_host, pending):
    code = "kernels = program.all_kernels(); time.sleep(0.2); print(len(kernels))"
    output, log = start_host(OPENING + code, **pending, CRULLER_LOG="1").communicate()
    assert output == "2\n" and "starting the compiler" not in log


def test_listing_devices_starts_nothing_but_a_first_context_does(cache):
    def log_of(code):
        command = [sys.executable, "-c", f"import pyopencl as cl, harness; device = harness.find_device(); {code}"]
        settings = os.environ | {"CRULLER_LOG": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
        return subprocess.run(command, env=settings, capture_output=True, text=True, check=True).stderr

    assert "starting the compiler" not in log_of("device.name") and not cache.exists()
    assert "starting the compiler" in log_of("cl.Context([device])")
    assert "starting the compiler" not in log_of("cl.Context([device])")


def test_a_wait_for_first_code_is_recorded(host, pending, tmp_path):
    (timeline := tmp_path / "timeline").mkdir()
    host(OPENING + "add(1); time.sleep(0.01); open_gate(); queue.finish()", **pending, CRULLER_TIMELINE=timeline)
    spans = Recording(timeline)
    waits = [span for span in spans if span.kind == SpanKind.WAIT]
    launch = next(span for span in spans if span.global_size)
    assert waits[0].name == "add" and waits[0].start + waits[0].duration <= launch.start
