"""Where clang and zig are, and how they are run."""

import ctypes
import os
import resource
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import NamedTuple

_LIBC = ctypes.CDLL(None, use_errno=True)
_MEMFD_CREATE = {"x86_64": 319, "aarch64": 279}
_CLOSE_ON_EXEC = 1
_PIPE_BYTES = 1 << 16

# Tells from a tool's output and messages so far that it has succeeded, and has nothing more to say.
IsDone = Callable[[bytearray, bytes], bool]


class ToolError(Exception):
    """A tool that should have succeeded did not."""


class Outcome(NamedTuple):
    status: int  # the exit status, or minus the number of the signal that ended the tool
    output: bytes
    errors: bytes


@cache
def zig_path() -> str:
    import ziglang

    return os.path.join(os.path.dirname(ziglang.__file__), "zig")


def describe_end(status: int) -> str:
    """Completes "the process ..." for a status as in `Outcome`."""
    import signal

    if status >= 0:
        return f"ended with status {status}"
    hints: dict[int, str] = {
        signal.SIGKILL: ", perhaps for want of memory",
        signal.SIGSEGV: ", perhaps from too deep a nesting",
    }
    return f"was ended by signal {-status} ({signal.strsignal(-status)}){hints.get(-status, '')}"


def memory_file(content: bytes = b"") -> int:
    """A descriptor of a file without a name: no folder needs to be writable, and a kill leaves nothing behind."""
    # Pythons that are built for old systems, such as conda's, lack os.memfd_create.
    descriptor: int = _LIBC.syscall(_MEMFD_CREATE[os.uname().machine], b"cruller", _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    with open(descriptor, "wb", closefd=False) as file:
        file.write(content)
    return descriptor


def take_content(descriptor: int) -> bytes:
    """Reads a file from its start, and closes it."""
    with open(descriptor, "rb") as file:
        file.seek(0)
        return file.read()


class _Process:
    """A tool that has started and waits for its standard input, which it reads before it writes much."""

    def __init__(self, command: Sequence[str], inherited: Sequence[int] = ()) -> None:
        self.command, self.surroundings = command, _surroundings(command)
        (reader, self.input), (self.output, writer), self.errors = os.pipe(), os.pipe(), memory_file()
        places = [(reader, 0), (writer, 1), (self.errors, 2), *((each, each) for each in inherited)]
        try:
            actions = [(os.POSIX_SPAWN_DUP2, descriptor, place) for descriptor, place in places]
            self.pid = os.posix_spawn(zig_path(), [zig_path(), *command], {}, file_actions=actions)
        except OSError as error:
            self._close()
            raise ToolError(f"cannot start {zig_path()}: {error.strerror}") from error
        finally:
            os.close(reader)
            os.close(writer)

    def _close(self) -> None:
        for descriptor in (self.input, self.output, self.errors):
            os.close(descriptor)

    def finish(self, data: bytes, is_done: IsDone | None) -> Outcome:
        with suppress(BrokenPipeError), open(self.input, "wb") as pipe:
            pipe.write(data)
        output = bytearray()
        with open(self.output, "rb", buffering=0) as outlet:
            while part := outlet.read(_PIPE_BYTES):
                output += part
                if is_done and is_done(output, os.pread(self.errors, os.fstat(self.errors).st_size, 0)):
                    _ending.add(self.pid)  # the system takes milliseconds to clear a clang away
                    return Outcome(0, bytes(output), take_content(self.errors))
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return Outcome(status, bytes(output), take_content(self.errors))

    def is_waiting(self) -> bool:
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None

    def cancel(self) -> None:
        os.kill(self.pid, 9)
        _ending.add(self.pid)
        self._close()


def _surroundings(command: Sequence[str]) -> tuple[int, ...]:
    """What is settled when a tool starts: the current folder, the limit of memory, and which include folders exist."""
    status = os.stat("/proc/self/cwd")  # unlike ".", this needs no permission on the folder
    exist = (os.path.isdir(folder) for option, folder in pairwise(command) if option == "-I")
    return status.st_dev, status.st_ino, resource.getrlimit(resource.RLIMIT_DATA)[0], *exist


_last_command: Sequence[str] = ()
_expected: Sequence[str] = ()
_standby: _Process | None = None
_ending: set[int] = set()  # processes for which nobody waits


def _reap() -> None:
    for pid in list(_ending):
        with suppress(ChildProcessError):  # it is another process's, from before a fork
            if not os.waitpid(pid, os.WNOHANG)[0]:
                continue
        _ending.discard(pid)


def expect(command: Sequence[str]) -> None:
    """Says what the next command will probably be."""
    global _expected
    _expected = command


def stand_by() -> None:
    """Starts the expected command ahead of need: starting takes most of a small job's time."""
    global _standby
    _reap()
    if _expected and not _standby:
        _standby = _Process(_expected)


def stand_down() -> None:
    global _standby
    process, _standby = _standby, None
    if process:
        process.cancel()


def run(command: Sequence[str], data: bytes, inherited: Sequence[int] = (), is_done: IsDone | None = None) -> Outcome:
    """Runs a command that starts with "clang" on `data` as standard input, with no shell and an empty environment."""
    global _last_command, _standby
    _reap()
    if inherited:
        return _Process(command, inherited).finish(data, is_done)
    expect(command if not _last_command or command == _last_command else ())  # some hosts never repeat their options
    _last_command, process, _standby = command, _standby, None
    if process:
        if process.command == command and process.surroundings == _surroundings(command) and process.is_waiting():
            return process.finish(data, is_done)
        process.cancel()
    return _Process(command).finish(data, is_done)
