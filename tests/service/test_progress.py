"""A long build shows progress on a terminal, and only there."""

import fcntl
import os
import select
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

pytestmark = pytest.mark.cpu_only

CRULLER = [sys.executable, "-m", "cruller"]
COMMANDS = ["run", "check", "profile", "cache fill"]
CLEAR_LINE = b"\r\033[K"
BUILD = """
import pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
program = cl.Program(queue.context, "kernel void slow_one(void) {}").build()
"""


class Terminal:
    """A command in the foreground of a terminal of its own."""

    def __init__(self, command, **settings):
        self.screen, far_end = os.openpty()
        self.process = subprocess.Popen(
            command,
            env=os.environ | settings,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **dict.fromkeys(("stdin", "stdout", "stderr"), far_end),
        )
        os.close(far_end)
        self.shown = b""

    def _read(self):
        assert select.select([self.screen], [], [], 120)[0], self.shown
        self.shown += os.read(self.screen, 4096)

    def wait_for(self, text):
        while text not in self.shown:
            self._read()

    def finish(self):
        with suppress(OSError):  # as a terminal tells that nobody has it open any more
            while True:
                self._read()
        os.close(self.screen)
        assert self.process.wait() == 0, self.shown
        return self.shown


@pytest.mark.parametrize("command", COMMANDS)
def test_the_driver_is_asked_for_progress_only_on_a_terminal(cache, command):
    words = [*CRULLER, *command.split(), "--", "sh", "-c", 'echo "[$CRULLER_PROGRESS]"']
    assert b"[1]" in Terminal(words).finish()
    assert subprocess.run(words, capture_output=True).stdout == b"[]\n"


@pytest.mark.parametrize(
    "doing", [pytest.param("building a program", marks=pytest.mark.long), "making code for slow_one"]
)
def test_a_wait_is_shown_and_then_wiped(cache, gate, doing):
    command = [*CRULLER, "run", "--", sys.executable, "-c"]
    if "slow_one" in doing:
        subprocess.run([*command, BUILD], check=True)
    launch = BUILD + "program.slow_one(queue, (1,), None).wait(); print('done')"
    terminal = Terminal([*command, launch], CRULLER_PYTHON=str(gate.python), CRULLER_TIER="")
    terminal.wait_for(CLEAR_LINE + f"cruller: {doing}, ".encode())
    gate.open()
    assert terminal.finish().endswith(CLEAR_LINE + b"done\r\n")
