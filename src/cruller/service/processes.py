"""The supervisor's view of a request, and of a worker's process."""

import faulthandler
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from cruller import toolchain
from cruller.opencl.protocol import Status, Task
from cruller.service import messages, worker
from cruller.service.messages import Answer, Key
from cruller.service.settings import Settings

SPARE_WORKER_SECONDS = 10  # then all idle workers but one give their memory back
_BACKGROUND_PATIENCE = 10
_LAST_WORDS_BYTES = 16384


class Job:
    """`client` gets the reply, and `folder` is the one that relative paths start from. Both are descriptors."""

    def __init__(self, fields: list[bytes], background: bool, client: int | None, folder: int | None) -> None:
        self.fields, self.background, self.client, self.folder = fields, background, client, folder
        self.key = Key.read(fields[1])
        self.settings = Settings()
        self.reason = ""  # why it is tried again, at width 1
        self.seconds_spent = 0.0  # by the translator

    @property
    def program(self) -> bytes:
        """The digest of the binary that it wants code from, if it does."""
        return self.key.inputs[0] if self.key.task is Task.CODE else b""

    def finish(self, reply: list[bytes]) -> None:
        if self.client is not None:
            with suppress(OSError):
                messages.send(self.client, reply)
        self.close()

    def fail(self, log: str) -> None:
        self.finish([messages.number(0), Answer(Status.FAILED, log).entry(messages.digest(self.fields[1]))])

    def close(self) -> None:
        for descriptor in {self.client, self.folder}:
            if descriptor is not None:
                os.close(descriptor)
        self.client = self.folder = None


class Worker:
    def __init__(self, serve: Callable[[socket.socket], None] = worker.serve) -> None:
        self.job: Job | None = None
        self.deadline = time.monotonic() + SPARE_WORKER_SECONDS  # of its job; without one, for it to get another
        self.jobs_started = 0
        self.open_programs: list[bytes] = []
        self.output = toolchain.memory_file()
        self.channel, far_end = socket.socketpair()
        self.pid = os.fork()
        if not self.pid:
            self._become(serve, far_end)
        far_end.close()
        os.setpgid(self.pid, self.pid)  # so that its tools end with it

    def _become(self, serve: Callable[[socket.socket], None], channel: socket.socket) -> NoReturn:
        status = 1
        try:
            os.setpgid(0, 0)
            for source, place in ((os.open(os.devnull, os.O_RDONLY), 0), (self.output, 1), (self.output, 2)):
                os.dup2(source, place)
            os.closerange(3, channel.fileno())
            os.closerange(channel.fileno() + 1, 1 << 12)
            faulthandler.enable(all_threads=False)
            serve(channel)
            status = 0
        except MemoryError:
            status = worker.OUT_OF_MEMORY
        except BaseException:
            sys.excepthook(*sys.exc_info())
            sys.stderr.flush()
        finally:
            os._exit(status)

    def start(self, job: Job) -> None:
        self.job = job
        self.jobs_started += 1
        seconds = job.settings.seconds * (_BACKGROUND_PATIENCE if job.background else 1)
        self.deadline = time.monotonic() + seconds - job.seconds_spent
        os.ftruncate(self.output, 0)
        os.lseek(self.output, 0, os.SEEK_SET)
        with suppress(OSError):  # its death is seen where its reply is read
            socket.send_fds(self.channel, [bytes([job.background])], [] if job.folder is None else [job.folder])
            messages.send(self.channel.fileno(), [*job.fields, job.reason.encode()])

    def resident_bytes(self) -> int:
        with open(f"/proc/{self.pid}/statm", "rb") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGESIZE")

    def end(self) -> tuple[int, str]:
        """Gives its status, and the last that it printed."""
        os.killpg(self.pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        self.channel.close()
        return status, toolchain.take_content(self.output)[-_LAST_WORDS_BYTES:].decode(errors="replace")


def failure_log(status: int, words: str, settings: Settings, overdue: bool) -> str:
    """For a job whose worker has ended with this status, and printed these words."""
    if overdue or status == -signal.SIGPROF:
        seconds = settings.seconds * (1 if overdue else worker.VECTOR_SHARE)
        cause = f"passed its limit of {seconds:g} s, which CRULLER_BUILD_SECONDS raises"
    elif status == worker.OUT_OF_MEMORY or "out of memory" in words or "bad_alloc" in words:
        cause = f"ran out of memory; its limit is {settings.megabytes} MiB, which CRULLER_BUILD_MEGABYTES raises"
    else:
        cause = toolchain.describe_end(status)
    return f"error: the compiler {cause}\n{words}"
