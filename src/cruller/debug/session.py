"""Serves a program's driver until the program ends, and attaches gdb to it when there is first something to show."""

import ctypes
import json
import os
import select
import signal
import socket
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from cruller.debug.choices import Choice
from cruller.opencl.abi import ENTRY_SYMBOL
from cruller.opencl.debugging import DEBUG_SOCKET, DebugReply, DebugRequest, ItemState, Question, Stage

_POLL_SECONDS = 0.05
_SECONDS_FOR_GDB_TO_END = 5
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
_RELEASED = "released"  # gdb makes this file once the process is detached, or ends without gdb's leaving
_COMMANDS = Path(__file__).with_name("gdb_commands.py")

# Is given the process and the script for gdb. Gives gdb, or None if somebody else is to start it.
Attach = Callable[[int, Path], subprocess.Popen[bytes] | None]


class DebugSession:
    def __init__(self, folder: Path, choice: Choice, attach: Attach) -> None:
        self._folder, self._choice, self._attach = folder, choice, attach
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(folder / DEBUG_SOCKET))
        self._listener.listen()
        self.process: int | None = None  # that gdb is for
        self.gdb: subprocess.Popen[bytes] | None = None

    def serve(self, program: subprocess.Popen[bytes], signals: list[int]) -> int | None:
        """Returns when the program and gdb have ended. `signals` grows by those that this process receives.

        Gives the program's `returncode`, or None if leaving gdb has ended it.
        """
        ending = None
        with self._listener:
            while not ending and (self.gdb or program).poll() is None:
                if not self.gdb:
                    signals.clear()  # those were the program's to answer
                if select.select([self._listener], [], [], _POLL_SECONDS)[0]:
                    with self._listener.accept()[0] as connection, suppress(ConnectionError):
                        self._answer(connection)
                ending = next((number for number in signals if number in _ENDING_SIGNALS and self.gdb), None)
        if self.gdb and ending:
            _end(self.gdb)
        if not (self.process and self.gdb) or (self._folder / _RELEASED).exists():
            return program.wait()
        if self.process != program.pid:
            with suppress(ProcessLookupError):
                os.kill(self.process, signal.SIGKILL)
        program.kill()
        # A program that was already on its way out keeps its status. A shell may have seen its child killed.
        if program.wait() != -signal.SIGKILL and self.process == program.pid:
            return program.returncode
        return -ending if ending else None

    def _answer(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as file:
            data = file.read()
        if len(data) < ctypes.sizeof(DebugRequest):
            return
        request, text = DebugRequest.from_buffer_copy(data), os.fsdecode(data[ctypes.sizeof(DebugRequest) :])
        # Of several processes, the first that has something to show is debugged.
        reply = self._choice.answer(request, text) if self.process in (None, request.process) else DebugReply()
        if reply.is_wanted and request.question != Question.KERNEL and not self.process:
            self.process = request.process
            self.gdb = self._attach(request.process, self._write_script(request))
        connection.sendall(bytes(reply))

    def _write_script(self, request: DebugRequest) -> Path:
        fields = {name: getattr(Stage, name).offset for name, *_ in Stage._fields_}
        facts = {"stage": request.stage, "hook": request.hook, "fields": fields}
        facts |= {"ended": ItemState.ENDED.value, "mark": str(self._folder / _RELEASED), "entry": ENTRY_SYMBOL}
        script = self._folder / "gdb.py"
        script.write_text(f"{_COMMANDS.read_text()}\n\nstart({json.dumps(facts)})\n")
        return script


def _end(gdb: subprocess.Popen[bytes]) -> None:
    """It is asked first, so that it can put the terminal back in order."""
    gdb.terminate()
    try:
        gdb.wait(_SECONDS_FOR_GDB_TO_END)
    except subprocess.TimeoutExpired:
        gdb.kill()
        gdb.wait()


def start_gdb(gdb: str, commands: Sequence[str], process: int, script: Path) -> subprocess.Popen[bytes]:
    quiet = (
        "print symbol-loading off",
        "print thread-events off",
        "print inferior-events off",
        "debuginfod enabled off",
        "auto-load python-scripts off",
    )
    words = [gdb, "-quiet", *(f"-iex=set {each}" for each in quiet), f"-x={script}", f"-ex=cruller-attach {process}"]
    # Those of the program's Python would mislead gdb's own.
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}
    return subprocess.Popen([*words, *(f"-ex={command}" for command in commands)], env=environment)
