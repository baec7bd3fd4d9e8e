"""A build that comes while the compiler loads ends as any other does.

The test is the supervisor's host, and its loading lasts until the test says otherwise.
"""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from cruller.opencl.protocol import DIGEST_BYTES, SETTINGS, Manner, Status, Task
from cruller.service import messages
from cruller.service.targets import host_target

pytestmark = pytest.mark.cpu_only

_SLOW_START = """
import os, socket, sys
from cruller.service import start, supervisor
def load():
    assert "cruller.service.tasks" not in sys.modules
    print("loading", flush=True)
    os.read(int(sys.argv[1]), 1)
    start.load_compiler("cpu")
supervisor.Supervisor(socket.socket(fileno=0), 2).run(load)
"""
KERNEL = "kernel void k(global int *p) { *p = 1; }"


class Compiler:
    def __init__(self, folder):
        self.folder, (self.control, far_end), (gate, self.gate) = folder, socket.socketpair(), os.pipe()
        command = [sys.executable, "-c", _SLOW_START, str(gate)]
        self.process = subprocess.Popen(command, stdin=far_end, stdout=subprocess.PIPE, pass_fds=[gate])
        far_end.close()
        os.close(gate)

    def send(self, manner, task, inputs, settings):
        key = messages.Key(b"", host_target(), dict.fromkeys(SETTINGS.split(), "") | settings, task, inputs)
        (client, far_end), folder = socket.socketpair(), os.open(self.folder, os.O_PATH)
        socket.send_fds(self.control, [bytes([manner])], [far_end.fileno(), folder])
        far_end.close()
        os.close(folder)
        messages.send(client.fileno(), [b"", bytes(key), b""])
        return client

    def greet(self):
        self.send(Manner.GREETING, Task.HOST, [b"host"], {}).close()
        assert self.process.stdout.readline() == b"loading\n"

    def build(self, source, options="", **settings):
        return self.send(Manner.AWAITED, Task.BUILD, [options.encode(), source.encode()], settings)

    def early_build(self, source, options="", **settings):
        """Returns once its clang runs, which a header shows by being opened. That is empty until it is closed."""
        os.mkfifo(self.folder / "first.h")
        client = self.build(f'#include "first.h"\n{source}', options, **settings)
        return client, open(self.folder / "first.h", "wb")

    def finish_loading(self):
        os.write(self.gate, b"1")


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def outcome(client):
    with client:
        entry = messages.receive(client.fileno())[1]
    _, status, log, *_ = messages.unpack(entry[: -DIGEST_BYTES - 8])
    return Status(messages.as_number(status)), log.decode()


@pytest.fixture
def compiler(tmp_path):
    started = Compiler(tmp_path)
    yield started
    started.finish_loading()
    assert outcome(started.build(KERNEL)) == (Status.OK, "")
    started.control.close()
    started.process.communicate(timeout=120)
    os.close(started.gate)
    assert started.process.returncode == 0


@pytest.mark.parametrize("greets", [False, True])
def test_clang_runs_once_in_the_host_s_folder_before_the_compiler_has_loaded(compiler, greets):
    if greets:
        compiler.greet()
    client, header = compiler.early_build(f"#warning NOTED\n{KERNEL.replace('1', 'ONE + TWO')}", "-DTWO=2")
    second = compiler.build(KERNEL)
    with header:
        header.write(b"#define ONE 1\n")
    compiler.finish_loading()
    status, log = outcome(client)
    assert status is Status.OK and "<source>:2:2: warning: NOTED" in log and log.endswith("1 warning generated.\n")
    assert outcome(second) == (Status.OK, "")


@pytest.mark.parametrize(
    ("source", "settings", "words"),
    [
        (KERNEL.replace("1", "unknown"), {}, "undeclared identifier 'unknown'"),
        ("int f(void); " + KERNEL.replace("1", "f()"), {}, "'f' is declared but never defined"),
        (
            "#define M0(x) x + x\n"
            + "".join(f"#define M{n + 1}(x) M{n}(M{n}(x))\n" for n in range(6))
            + KERNEL.replace("1", "M6(1)"),
            {"CRULLER_BUILD_MEGABYTES": "200"},
            "limit of memory",
        ),
    ],
    ids=["clang", "program", "memory"],
)
def test_a_fault_is_logged(compiler, source, settings, words):
    client, header = compiler.early_build(source, "-cl-std=CL1.2", **settings)  # clang gets no second try
    header.close()
    compiler.finish_loading()
    status, log = outcome(client)
    assert status is Status.FAILED and words in log


def test_faulty_options_keep_their_status(compiler):
    client = compiler.build(KERNEL, "-unheard-of")
    compiler.finish_loading()
    assert outcome(client) == (Status.INVALID_OPTIONS, "error: unknown build option '-unheard-of'\n")


@pytest.mark.parametrize("victim", ["the compiler", "clang"])
def test_a_crash_is_logged(compiler, victim):
    client, header = compiler.early_build(KERNEL)
    (translator,) = children(compiler.process.pid)
    with header:
        os.kill(children(translator)[0] if victim == "clang" else translator, signal.SIGKILL)
        compiler.finish_loading()
        status, log = outcome(client)
    assert status is Status.FAILED and f"error: {victim} was ended by signal 9" in log


def test_the_limit_of_time_holds(compiler):
    client, header = compiler.early_build(KERNEL, CRULLER_BUILD_SECONDS="1")
    with header:
        compiler.finish_loading()
        status, log = outcome(client)
    assert status is Status.FAILED and "passed its limit of 1 s" in log


def test_a_host_that_builds_later_is_served(compiler):
    compiler.greet()
    compiler.finish_loading()
    assert outcome(compiler.build(KERNEL, "-DUNUSUAL")) == (Status.OK, "")
