"""The Vulkan platform as a host sees it: when it is listed, and what its failures do."""

import contextlib
import ctypes
import gc
import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest
from harness import Runner, find_device
from harness.exits import at_exit, end_process
from harness.vulkan import VULKAN_PLATFORM

pytestmark = pytest.mark.cpu_only
HERE = Path(__file__).parent
BACKEND = HERE.parents[1] / "driver" / "devices" / "vulkan"
DEVICE_LOST, OUT_OF_DEVICE_MEMORY = -4, -2
COUNT = "kernel void k(global int *p) { p[get_global_id(0)]++; }"


@pytest.fixture(scope="module")
def failing_loader(tool, tools, tmp_path_factory):
    folder = tmp_path_factory.mktemp("loader")
    names = ["vkCreateInstance", *re.findall(r"F\(\w+, (vk\w+)", (BACKEND / "library.h").read_text())]
    macros = [
        f'-DREAL_LOADER="{tools}/lib/libvulkan.so.1"',
        "-DALL_FUNCTIONS=" + " ".join(f"PASS_ON({each})" for each in names),
    ]
    command = [tool("gcc"), "-shared", "-fPIC", "-Wall", "-Werror", *macros, HERE / "failing_loader.c"]
    subprocess.run([*command, "-o", folder / "libvulkan.so.1"], check=True)
    return folder


def apart(logs=(), **settings):
    """Runs the test in a process of its own, whose log must have all of `logs`."""

    def decorate(test):
        def run(lavapipe, failing_loader):
            path = os.pathsep.join(map(str, (HERE, HERE.parent)))
            environment = lavapipe | {"PYTHONPATH": path, "CRULLER_LOG": "1", "CRULLER_TIER": "general", **settings}
            environment["LD_LIBRARY_PATH"] = f"{failing_loader}:{lavapipe['LD_LIBRARY_PATH']}"
            script = f"import {test.__module__} as tests; tests.{test.__name__}.body()"
            ended = subprocess.run(
                [sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=120
            )
            assert ended.returncode == 0 and all(words in ended.stderr for words in logs), ended.stderr

        run.body = test
        return run

    return decorate


def counter(name):
    return ctypes.c_int.in_dll(ctypes.CDLL("libvulkan.so.1"), name)


def fail(function, error=0):
    counter("failing_error").value = error
    (ctypes.c_char * 64).in_dll(ctypes.CDLL("libvulkan.so.1"), "failing_function").value = function.encode()


def new_runner(platform=VULKAN_PLATFORM):
    return Runner(cl.CommandQueue(cl.Context([find_device(platform)])))


def counts(run, source=COUNT):
    return run(source, np.arange(4, dtype=np.int32)).tolist() == [1, 2, 3, 4]


def names():
    return [each.name for each in cl.get_platforms() if each.name in ("Cruller", VULKAN_PLATFORM)]


@apart(CRULLER_VULKAN="")
def test_unless_it_is_asked_for_nothing_of_vulkan_is_loaded():
    assert names() == ["Cruller"] and counts(new_runner("Cruller"))
    assert "libvulkan" not in Path("/proc/self/maps").read_text()


@apart(["it is software"], CRULLER_VULKAN="1")
def test_software_is_listed_only_for_tests():
    assert names() == ["Cruller"]


@apart(["no Vulkan driver is installed"], VK_DRIVER_FILES="/dev/null", VK_INSTANCE_LAYERS="")
def test_a_machine_without_a_driver_keeps_its_cpu():
    assert names() == ["Cruller"] and counts(new_runner("Cruller"))


@apart()
def test_it_is_a_gpu_and_maps_shared_memory_in_place():
    queue = new_runner().queue
    assert names() == [VULKAN_PLATFORM, "Cruller"] and queue.device.type == cl.device_type.GPU
    buffer = cl.Buffer(queue.context, 0, 64)
    mapped, _ = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ, 0, (16,), np.int32)
    cl.enqueue_fill_buffer(queue, buffer, np.int32(7), 0, 64).wait()
    assert queue.device.host_unified_memory and (mapped == 7).all()


@apart()
def test_binaries_move_between_platforms():
    runners = new_runner(), new_runner("Cruller")
    for maker, taker in (runners, runners[::-1]):
        binary = maker.build(COUNT).get_info(cl.program_info.BINARIES)
        assert counts(taker, cl.Program(taker.context, [taker.queue.device], binary).build())


@apart()
def test_a_burst_of_launches_takes_few_submissions():
    run, numbers = new_runner(), np.zeros(4, np.int32)
    (kernel,), buffer = (
        run.build(COUNT).all_kernels(),
        cl.Buffer(run.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers),
    )
    kernel.set_arg(0, buffer)
    cl.enqueue_marker(run.queue, [gate := cl.UserEvent(run.context)])
    for _ in range(3000):
        cl.enqueue_nd_range_kernel(run.queue, kernel, (4,), None)
    gate.set_status(cl.command_execution_status.COMPLETE)
    cl.enqueue_copy(run.queue, numbers, buffer)
    assert (numbers == 3000).all() and counter("submissions").value < 300


@apart(["the device was lost"], VK_INSTANCE_LAYERS="")
def test_a_lost_device_is_an_error_and_a_new_context_works():
    for function in ("vkQueueSubmit", "vkWaitForFences", "vkEndCommandBuffer"):
        run = new_runner()
        assert counts(run)
        fail(function, DEVICE_LOST)
        with pytest.raises(cl.Error, match=r"OUT_OF_RESOURCES|EXEC_STATUS_ERROR"):
            counts(run)
        fail("")
        with pytest.raises(cl.Error):
            counts(run)
    assert counts(new_runner())


@apart(["an allocation failed: the device is out of memory", "loading a kernel failed"])
def test_a_lack_of_memory_is_an_error_that_passes():
    run = new_runner()
    assert counts(run)
    fail("vkAllocateMemory", OUT_OF_DEVICE_MEMORY)
    with pytest.raises(cl.Error, match="MEM_OBJECT_ALLOCATION_FAILURE"):
        cl.Buffer(run.context, 0, 50 << 20)
    for function in ("vkCreateShaderModule", "vkCreateComputePipelines"):
        fail(function, OUT_OF_DEVICE_MEMORY)
        with pytest.raises(cl.Error, match="OUT_OF_RESOURCES"):
            counts(run)
    fail("")
    assert counts(run)


@apart()
def test_small_buffers_share_allocations_and_all_are_given_back():
    context = new_runner().context
    before = counter("allocations").value
    buffers = [cl.Buffer(context, 0, 1 + index % 3000) for index in range(10_000)] + [cl.Buffer(context, 0, 99 << 20)]
    assert before < counter("allocations").value < 200
    del buffers, context
    gc.collect()
    time.sleep(0.1)
    assert counter("allocations").value == before


@apart()
def test_a_released_program_gives_its_pipelines_back():
    run = new_runner()
    program = run.build(COUNT)
    assert counts(run, program) and counter("pipelines").value > 0
    del program
    deadline = time.monotonic() + 30
    while counter("pipelines").value and time.monotonic() < deadline:
        time.sleep(0.01)
    assert counter("pipelines").value == 0


@apart(["a kernel has trapped"])
def test_a_trap_fails_its_launch_alone():
    run = new_runner()
    with pytest.raises(cl.Error):
        counts(run, "kernel void k(global int *p) { if (p[get_global_id(0)] == 2) __builtin_trap(); }")
    assert counts(new_runner())


@apart(["a forked child cannot use Vulkan"], VK_INSTANCE_LAYERS="")
def test_a_forked_child_gets_an_error_and_the_cpu():
    assert counts(new_runner())
    if not (child := os.fork()):
        with pytest.raises(cl.Error, match="DEVICE_NOT_AVAILABLE"):
            new_runner()
        os._exit(not counts(new_runner("Cruller")))
    assert os.waitpid(child, 0)[1] == 0


@apart(["the process is ending"], VK_INSTANCE_LAYERS="")
def test_exit_handlers_get_results_or_errors_but_no_crash():
    @at_exit
    def after_the_drivers_own():
        for attempt in (lambda: counts(run, held[0]), read, new_runner):
            with pytest.raises(cl.Error):
                attempt()
        held.clear()

    def read():
        cl.enqueue_copy(run.queue, found := np.zeros(1, np.int32), held[1])
        return found[0]

    run = new_runner()
    held = [run.build(COUNT), cl.Buffer(run.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.int32([7]))]

    @at_exit
    def before_the_drivers_own():
        assert counts(run, held[0]) and read() == 7
        with pytest.raises(cl.Error, match="OUT_OF_RESOURCES"):
            counts(run, COUNT.replace("++", " += 2"))

    assert counts(run, held[0])
    end_process()


@apart(["the process is ending"], VK_INSTANCE_LAYERS="")
def test_a_late_exit_handler_gets_no_first_context():
    @at_exit
    def handle():
        with pytest.raises(cl.Error, match="DEVICE_NOT_AVAILABLE"):
            new_runner()

    assert VULKAN_PLATFORM in names()
    end_process()


@apart(VK_INSTANCE_LAYERS="")
def test_a_host_may_exit_while_its_threads_are_busy():
    def work(run):
        while True:
            with contextlib.suppress(cl.Error):
                counts(run)

    for _ in range(3):
        run = new_runner()
        assert counts(run)
        threading.Thread(target=work, args=[run]).start()
    time.sleep(0.2)
    end_process()


@apart()
def test_threads_share_a_device_and_a_context():
    context = new_runner().context

    def work(step):
        run, source = Runner(cl.CommandQueue(context)), COUNT.replace("++", f" += {step}")
        sizes = [1, 1000, 300_000, 77] * 10
        return all((run(source, np.arange(size, dtype=np.int32)) == np.arange(size) + step).all() for size in sizes)

    with ThreadPoolExecutor(6) as threads:
        assert all(threads.map(work, range(6)))


@apart()
def test_the_largest_square_image_fits_any_devices_allocation():
    context = new_runner().context
    side, format = context.devices[0].image2d_max_width, cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT)
    assert 4 * side * context.devices[0].image2d_max_height == 1 << 30
    with pytest.raises(cl.Error, match="INVALID_IMAGE_SIZE"):
        cl.create_image(context, 0, format, (side + 1, 1))


def test_the_doctor_tests_a_device_and_run_lists_it(lavapipe):
    def cruller(*words, **settings):
        return subprocess.run(
            [sys.executable, "-m", "cruller", *words], env=lavapipe | settings, capture_output=True, text=True
        ).stdout

    assert re.search(r"ok +Vulkan +llvmpipe.*kernels and the copies are right", cruller("doctor"))
    assert "is not listed: it is software" in cruller("doctor", CRULLER_VULKAN="")
    assert cruller("run", "--vulkan", "--", "printenv", "CRULLER_VULKAN", CRULLER_VULKAN="") == "1\n"


def test_passes_and_the_profiler_work(lavapipe, tmp_path):
    example = HERE.parents[1] / "examples" / "passes" / "count_accesses.py"
    script = f"from {__name__} import counts, new_runner; assert counts(new_runner())"
    environment = lavapipe | {"PYTHONPATH": os.pathsep.join(map(str, (HERE, HERE.parent)))}

    def report(*words):
        command = [sys.executable, "-m", "cruller", *words, "--", sys.executable, "-c", script]
        ended = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout + ended.stderr

    assert "<source>:1: 4 loads, 4 stores\n" in report("run", "--load", example, "--passes", "count-accesses")
    assert re.search(r"^Kernels: .*\n  k +100% +1 ", report("profile"), re.MULTILINE)


def test_the_validation_can_fail(lavapipe):
    script = "import ctypes; ctypes.CDLL('libvulkan.so.1').vkCreateInstance(bytes(64), None, bytes(8))"
    ended = subprocess.run([sys.executable, "-c", script], env=lavapipe, capture_output=True, text=True)
    assert ended.returncode and "VUID" in ended.stderr


def test_our_declarations_are_those_of_khronos(tool, tools, tmp_path):
    text = re.sub(r"/\*.*?\*/", "", (BACKEND / "types.h").read_text(), flags=re.DOTALL)
    facts = re.findall(r"(VK_\w+) =", text)
    for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", text, re.DOTALL):
        members = (each for each in re.findall(r"(\w+)(?:\[\d+\])?[,;]", body) if not re.match("unused|CHAINED", each))
        facts += [f"sizeof({name})", *(f"offsetof({name}, {each})" for each in members)]
    prints = "".join(f'printf("{fact} %ld\\n", (long){fact});' for fact in facts)

    def values(header):
        source = f'#include <stdio.h>\n#include "{header}"\nint main(void) {{ {prints} }}'
        subprocess.run(
            [tool("gcc"), f"-I{tools}/include", "-xc", "-", "-o", tmp_path / "facts"], input=source.encode(), check=True
        )
        return subprocess.check_output([tmp_path / "facts"], text=True).splitlines()

    assert len(facts) > 200 and values(BACKEND / "types.h") == values("vulkan/vulkan.h")
