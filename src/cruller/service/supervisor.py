"""The compiler's first process. It takes requests, forks workers from its own warm state, and outlives them.

It runs no user's input itself. A worker that dies or passes a limit becomes a build log, or a second try at width 1.
"""

import faulthandler
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import NoReturn

from cruller import toolchain
from cruller.frontend.errors import BuildError
from cruller.opencl.protocol import Status, Task
from cruller.service import messages, worker
from cruller.service.messages import Answer, Key
from cruller.service.settings import Settings, read_settings

IDLE_SECONDS = 300  # then it gives its memory back; the driver starts another when it needs one
MAX_WORKERS = 8
JOBS_PER_WORKER = 400  # llvmlite loses about 20 KB with each kernel, which only a new process gets back
# Low enough to yield to a build that somebody waits for; high enough to finish beside kernels that fill every core.
BACKGROUND_NICENESS = 3
_BACKGROUND_PATIENCE = 10
_LAST_WORDS_BYTES = 16384
_RETIREMENT_BYTES = 1 << 30  # LLVM and Python keep what one huge kernel made them take


class Job:
    def __init__(self, client: int, folder: int, background: bool) -> None:
        self.client, self.folder, self.background = client, folder, background
        self.fields = messages.receive(client)
        self.key = Key.read(self.fields[1])
        self.settings = Settings()
        self.reason = ""  # why it is tried again, at width 1

    def finish(self, reply: list[bytes]) -> None:
        with suppress(OSError):
            messages.send(self.client, reply)
        os.close(self.client)
        os.close(self.folder)

    def fail(self, log: str) -> None:
        self.finish([messages.number(0), Answer(Status.FAILED, log).entry(messages.digest(self.fields[1]))])


class Worker:
    def __init__(self, background: bool, warm_up: Key | None = None) -> None:
        self.background = background
        self.job: Job | None = None
        self.deadline = 0.0
        self.jobs_started = 0
        self.output = toolchain.memory_file()
        self.channel, far_end = socket.socketpair()
        self.pid = os.fork()
        if not self.pid:
            self._become(far_end, warm_up)
        far_end.close()
        os.setpgid(self.pid, self.pid)  # so that its tools end with it

    def _become(self, channel: socket.socket, warm_up: Key | None) -> NoReturn:
        status = 1
        try:
            os.setpgid(0, 0)
            for source, place in ((os.open(os.devnull, os.O_RDONLY), 0), (self.output, 1), (self.output, 2)):
                os.dup2(source, place)
            os.closerange(3, channel.fileno())
            os.closerange(channel.fileno() + 1, 1 << 12)
            faulthandler.enable(all_threads=False)
            if self.background:
                os.nice(BACKGROUND_NICENESS)
            if warm_up:
                worker.warm_up(warm_up)
            worker.serve(channel)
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
        self.deadline = time.monotonic() + job.settings.seconds * (_BACKGROUND_PATIENCE if job.background else 1)
        os.ftruncate(self.output, 0)
        os.lseek(self.output, 0, os.SEEK_SET)
        with suppress(OSError):  # its death is seen where its reply is read
            socket.send_fds(self.channel, [b"\0"], [job.folder])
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


def _obituary(status: int, words: str, settings: Settings, overdue: bool) -> str:
    if overdue or status == -signal.SIGPROF:
        seconds = settings.seconds * (1 if overdue else worker.VECTOR_SHARE)
        cause = f"passed its limit of {seconds:g} s, which CRULLER_BUILD_SECONDS raises"
    elif status == worker.OUT_OF_MEMORY or "out of memory" in words or "bad_alloc" in words:
        cause = f"ran out of memory; its limit is {settings.megabytes} MiB, which CRULLER_BUILD_MEGABYTES raises"
    else:
        cause = toolchain.describe_end(status)
    return f"error: the compiler {cause}\n{words}"


class Supervisor:
    def __init__(self, control: socket.socket) -> None:
        self.control = control
        self.workers: list[Worker] = []
        self.waiting: list[Job] = []
        self.most_workers = min(len(os.sched_getaffinity(0)), MAX_WORKERS)
        self.has_warmed = False

    def run(self) -> None:
        """Returns when the host has gone, or has asked for nothing for a long time."""
        try:
            while self._step():
                self._assign()
        finally:
            for each in self.workers:
                each.end()

    def _step(self) -> bool:
        deadlines = [each.deadline for each in self.workers if each.job]
        patience = min(max(min(deadlines) - time.monotonic(), 0), IDLE_SECONDS) if deadlines else IDLE_SECONDS
        poll = select.poll()
        for channel in (self.control, *(each.channel for each in self.workers)):
            poll.register(channel, select.POLLIN)
        ready = dict(poll.poll(patience * 1000))
        for each in list(self.workers):
            if each.channel.fileno() in ready:
                self._collect(each)
            elif each.job and time.monotonic() >= each.deadline:
                self._bury(each, overdue=True)
        return self._accept() if self.control.fileno() in ready else bool(ready or deadlines)

    def _accept(self) -> bool:
        try:
            urgency, descriptors, _, _ = socket.recv_fds(self.control, 1, 2)
        except ConnectionError:
            return False
        try:
            job = Job(descriptors[0], descriptors[1], urgency == b"\1")
        except (EOFError, LookupError, ValueError, OSError):
            for descriptor in descriptors:
                os.close(descriptor)
            return bool(urgency)
        try:
            job.settings = read_settings(job.key.settings)
            self.waiting.append(job)
        except BuildError as error:
            job.fail(f"{error}\n")
        return True

    def _assign(self) -> None:
        for job in list(self.waiting):
            peers = [each for each in self.workers if each.background == job.background]
            free = next((each for each in peers if not each.job), None)
            if not free and len(peers) >= (1 if job.background else self.most_workers):
                continue
            self.waiting.remove(job)
            try:
                (free or self._hire(job.background)).start(job)
            except OSError as error:
                job.fail(f"error: the compiler cannot start a process: {error.strerror}\n")

    def _hire(self, background: bool, warm_up: Key | None = None) -> Worker:
        self.workers.append(Worker(background, warm_up))
        self.has_warmed |= background
        return self.workers[-1]

    def _collect(self, which: Worker) -> None:
        try:
            reply = messages.receive(which.channel.fileno())
        except (EOFError, ValueError, OSError):
            self._bury(which, overdue=False)
            return
        job, which.job = which.job, None
        assert job
        job.finish(reply)
        ran_passes = job.settings.passes and job.key.task is not Task.CODE  # they may have changed anything
        if ran_passes or which.jobs_started >= JOBS_PER_WORKER or which.resident_bytes() > _RETIREMENT_BYTES:
            self._bury(which, overdue=False)
        if job.key.task is Task.CODE and not self.has_warmed and _expects_variants(job):
            with suppress(OSError):
                self._hire(background=True, warm_up=job.key)

    def _bury(self, which: Worker, overdue: bool) -> None:
        self.workers.remove(which)
        status, words = which.end()
        if job := which.job:
            log = _obituary(status, words, job.settings, overdue)
            if worker.may_fall_back(job.key, job.settings) and not job.reason and not job.background:
                job.reason = log
                if status == -signal.SIGKILL:  # the machine's doing, which must not leave slow code in the cache
                    job.fields[0] = b""
                self.waiting.insert(0, job)
            else:
                job.fail(log)


def _expects_variants(job: Job) -> bool:
    return not job.settings.check and os.environ.get("CRULLER_SPECIALIZE") not in ("never", "always")
