"""Whatever becomes of the compiler, the host gets an answer, and the next build works."""

import os
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from harness.compilers import compiler_processes, eventually

import cruller
from cruller.service.messages import pack, unpack
from cruller.service.targets import host_target

pytestmark = pytest.mark.cpu_only


@pytest.fixture
def blocker(tmp_path):
    """A header that clang waits for, for ever."""
    os.mkfifo(tmp_path / "blocker.h")
    return f'#include "{tmp_path}/blocker.h"'


def worker_that_reads(cache, blocker):
    """Once clang has opened that header: its worker, and the header's other end."""

    def opened():
        with suppress(OSError):
            return open(os.open(blocker.split('"')[1], os.O_WRONLY | os.O_NONBLOCK), "wb")

    header = eventually(opened)
    for worker in compiler_processes(cache)[1:]:
        with suppress(OSError):
            if Path(f"/proc/{worker}/task/{worker}/children").read_text():
                return worker, header
    pytest.fail("no worker runs clang")


def test_a_worker_that_is_killed_is_a_build_error(start_host, cache, blocker):
    process = start_host(f"print(failure('1', {blocker!r})); print(value('2'))")
    worker, header = worker_that_reads(cache, blocker)
    with header:
        os.kill(worker, signal.SIGKILL)
    output, errors = process.communicate()
    assert "BUILD_PROGRAM_FAILURE" in output and "signal 9" in output
    assert output.endswith("\n2\n") and not errors


def test_a_compiler_that_was_killed_while_idle_is_replaced(start_host, cache):
    process = start_host("print(value('1')); input(); print(value('2'))")
    assert process.stdout.readline() == "1\n"
    os.kill(compiler_processes(cache)[0], signal.SIGKILL)
    assert process.communicate("\n") == ("2\n", "")
    eventually(lambda: not compiler_processes(cache))


def test_a_busy_compiler_ends_with_its_host(start_host, cache, blocker):
    process = start_host(f"value('1', {blocker!r})")
    eventually(lambda: compiler_processes(cache)[1:])
    process.kill()
    process.communicate()
    eventually(lambda: not compiler_processes(cache))


def test_limits_of_time_and_memory(host, blocker):
    doubling = "".join(f"#define M{n + 1}(x) M{n}(M{n}(x))\n" for n in range(6))
    output = host(f"""
os.environ["CRULLER_BUILD_SECONDS"] = "1"
print(failure("1", {blocker!r}))
del os.environ["CRULLER_BUILD_SECONDS"]
os.environ["CRULLER_BUILD_MEGABYTES"] = "200"
print(failure("M6(1)", {"#define M0(x) x + x" + chr(10) + doubling!r}))
os.environ["CRULLER_BUILD_MEGABYTES"] = "lots"
print(failure("1"))
del os.environ["CRULLER_BUILD_MEGABYTES"]
print(value("2"))
""")
    assert "passed its limit of 1 s" in output and "out of memory" in output and "'lots'" in output
    assert output.endswith("\n2")


_SABOTAGE = """
_working = lower_kernel
def lower_kernel(request, machine, runner):
    import os, signal
    if request.width != 1 and request.signature.name == "raises":
        raise KeyError("sabotage")
    if request.width != 1 and request.signature.name == "crashes" or request.signature.name == "hopeless":
        os.abort()
    while request.width != 1 and request.signature.name == "spins":
        if signal.getitimer(signal.ITIMER_PROF)[0] > 1:
            signal.setitimer(signal.ITIMER_PROF, 0.01)  # as though the budget were nearly spent
    return _working(request, machine, runner)
"""


def test_a_failing_vectoriser_falls_back_to_width_1(start_host, tmp_path):
    package = shutil.copytree(Path(cruller.__file__).parent, tmp_path / "site/cruller")
    with open(package / "targets/cpu/__init__.py", "a") as file:
        file.write(_SABOTAGE)
    (tmp_path / "cruller.icd").write_text(f"{package}/libcruller.so\n")
    code = """
for name, strict in ("raises", ""), ("crashes", ""), ("spins", ""), ("hopeless", ""), ("raises", "1"):
    os.environ["CRULLER_STRICT"] = strict
    program = run.build(f"kernel void {name}(global int *p) {{ *p = 5; }}")
    try:
        print(run(program, np.zeros(1, np.int32))[0], end=" ")
    except cl.Error as error:
        print(cl.status_code.to_string(error.code), end=" ")
    print("error: the compiler" in program.get_build_info(run.queue.device, cl.program_build_info.LOG))
"""
    output, log = start_host(code, OCL_ICD_VENDORS=tmp_path, CRULLER_LOG="1").communicate()
    assert output.splitlines() == ["5 False"] * 3 + ["OUT_OF_RESOURCES True"] * 2
    assert log.count("runs at width 1") == 3 and "sabotage" in log and "signal 6" in log and "limit of 60 s" in log


def test_the_host_s_python_settings_do_not_reach_the_compiler(host, tmp_path):
    (tmp_path / "ctypes.py").write_text("raise SystemExit")
    code = f"os.environ.update(PYTHONPATH={str(tmp_path)!r}, PYTHONHOME='/none', LD_PRELOAD='/no.so'); print(value(4))"
    assert host(f"os.chdir({str(tmp_path)!r}); {code}") == "4"


def test_a_host_may_close_the_driver_s_descriptors_and_leave_its_folder(host, tmp_path):
    code = f"""
print(value(1))
os.closerange(3, 100)
files = [open("/dev/null") for _ in range(20)]
os.mkdir(gone := {str(tmp_path / "gone")!r}); os.chdir(gone); os.rmdir(gone)
os.close(0)
print(value(2), all(file.read() == "" for file in files))
"""
    assert host(code) == "1\n2 True"


def test_an_interpreter_that_fails_is_quoted(host, tmp_path):
    (script := tmp_path / "python").write_text("#!/bin/sh\necho too old >&2")
    script.chmod(0o755)
    assert "too old" in host("print(failure(1))", CRULLER_PYTHON=script)


def test_threads_build_at_once(value, cache):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(value, [index // 2 for index in range(12)])) == [index // 2 for index in range(12)]


def test_the_commands_name_the_cpu_as_the_driver_does(start_host):
    assert f" for {host_target()}\n" in start_host("value(1)", CRULLER_LOG="1").communicate()[1]


def test_lists_of_fields():
    generator = random.Random(5)
    for _ in range(500):
        fields = [generator.randbytes(generator.randrange(20)) for _ in range(generator.randrange(1, 5))]
        assert unpack(pack(fields)) == fields
        with pytest.raises(ValueError):
            unpack(pack(fields)[: -generator.randrange(1, 8)])
