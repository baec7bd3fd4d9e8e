"""The compiler's first process. It takes requests, forks workers from its own warm state, and outlives them.

It runs no user's input itself. A worker that dies or passes a limit becomes a build log, or a second try at width 1.

While it loads the compiler, a *translator* runs clang for the first build: a worker that was forked before, and that
ends after this one step. An ordinary worker then finishes the build.
"""

import os
import select
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache as once
from functools import partial
from threading import Thread

from cruller.frontend.errors import BuildError
from cruller.opencl.protocol import Manner, Status, Task
from cruller.service import cache, messages, worker
from cruller.service.messages import Answer
from cruller.service.processes import SPARE_WORKER_SECONDS, Job, Worker, failure_log
from cruller.service.settings import Settings, read_settings
from cruller.service.wishes import Wishes

IDLE_SECONDS = 300  # then it gives its memory back; the driver starts another when it needs one
LINGER_SECONDS = 5  # after the host's end, for the variants that it wished for
LINGER_NICENESS = 19
LINGER_POLICY = os.SCHED_IDLE  # a processor that runs only such processes counts as idle when another thread wakes
JOBS_PER_WORKER = 400  # llvmlite loses about 20 KB with each kernel, which only a new process gets back
_RETIREMENT_BYTES = 1 << 30  # LLVM and Python keep what one huge kernel made them take
_TURN_SECONDS = 0.02  # between two tries for the turn to linger


class Supervisor:
    def __init__(self, control: socket.socket, most_workers: int) -> None:
        """So many work for awaited requests, and as many again in the background."""
        self.control, self.most_workers = control, most_workers
        self.workers: list[Worker] = []
        self.waiting: list[Job] = []
        self.wishes = Wishes()
        self.translator: Worker | None = None
        self.greeter: Settings | None = None  # of a host that has said that it will build

    def run(self, load_compiler: Callable[[], None]) -> None:
        self._load_compiler = once(load_compiler)
        try:
            if self._await_work():
                self._translate_during(self._load_compiler)
                self._prepare_worker()
                os.chdir("/")
                self._assign()
                self._serve_host()
            self._linger()
        finally:
            for each in self.workers:
                each.end()

    def _await_work(self) -> bool:
        """False if the host only ever has wishes. Loading the compiler for those would take its processors."""
        while not self.waiting and not self.greeter:
            if not select.select([self.control], [], [], IDLE_SECONDS)[0] or not self._accept():
                return False
        return True

    def _translate_during(self, load_compiler: Callable[[], None]) -> None:
        """No process is forked while a second thread runs."""
        if self.greeter or self._first_build():
            with suppress(OSError):
                self.translator = Worker(worker.translate)
        if not (translator := self.translator):
            load_compiler()
            return
        self.workers.append(translator)
        loading, loaded = socket.socketpair()
        (waiter := Thread(target=self._await_first_build, args=(translator, loaded))).start()
        with loading:
            load_compiler()
        waiter.join()
        loaded.close()
        if not translator.job:
            self._bury(translator, overdue=False)

    def _first_build(self) -> Job | None:
        return next((job for job in self.waiting if job.key.task is Task.BUILD), None)

    def _await_first_build(self, translator: Worker, loaded: socket.socket) -> None:
        while not (job := self._first_build()):
            if loaded in select.select([self.control, loaded], [], [])[0] or not self._accept():
                return
        self.waiting.remove(job)
        translator.start(job)

    def _prepare_worker(self) -> None:
        """Forks the first ahead of need. This process is still in the host's folder, where a clang can wait."""
        with suppress(OSError):
            if self.workers:
                self.workers.append(Worker())
            elif self.greeter and not self.waiting:
                self.workers.append(Worker(partial(worker.serve_with_clang_ready, self.greeter)))

    def _serve_host(self) -> None:
        """Returns when the host has gone, or has asked for nothing for a long time."""
        last_work = time.monotonic()
        while time.monotonic() < last_work + IDLE_SECONDS:
            has_request = self._watch(last_work + IDLE_SECONDS, self.control)
            if has_request and not self._accept():
                return
            self._assign()
            if has_request or any(each.job for each in self.workers):
                last_work = time.monotonic()

    def _watch(self, until: float, *others: socket.socket) -> bool:
        """Sees to the workers that are done or overdue. Returns whether one of the other sockets can be read."""
        watched = [each for each in self.workers if each.job or each is not self.workers[0]]
        poll = select.poll()
        for channel in (*others, *(each.channel for each in self.workers)):
            poll.register(channel, select.POLLIN)
        deadline = min([until, *(each.deadline for each in watched)])
        ready = dict(poll.poll(max(deadline - time.monotonic(), 0) * 1000))
        for each in list(self.workers):
            if each.channel.fileno() in ready:
                self._collect(each)
            elif each in watched and time.monotonic() >= each.deadline:
                self._bury(each, overdue=True)
        return any(each.fileno() in ready for each in others)

    def _accept(self) -> bool:
        try:
            byte, descriptors, _, _ = socket.recv_fds(self.control, 1, 2)
        except ConnectionError:
            return False
        try:
            (client, folder), manner = descriptors, Manner(byte[0])
            job = Job(messages.receive(client), manner is Manner.BACKGROUND, client, folder)
        except (EOFError, LookupError, ValueError, OSError):
            for descriptor in descriptors:
                os.close(descriptor)
            return bool(byte)
        if manner is Manner.WISHES:
            self.wishes.replace(job.fields[0], job.key, job.fields[2], job.fields[3:])
        elif manner is Manner.GREETING:
            cache.store_answer(os.fsdecode(job.fields[0]), job.fields[1], Answer(Status.OK, dependencies={}))
            with suppress(BuildError):
                self.greeter = read_settings(job.key.settings)
        else:
            self._queue(job)
            return True
        job.close()
        return True

    def _queue(self, job: Job) -> None:
        try:
            job.settings = read_settings(job.key.settings)
            self.waiting.append(job)
        except BuildError as error:
            job.fail(f"{error}\n")

    def _assign(self) -> None:
        for job in list(self.waiting):
            peers = [each for each in self.workers if each.job and each.job.background == job.background]
            if len(peers) < self.most_workers:
                self.waiting.remove(job)
                try:
                    self._worker_for(job).start(job)
                except OSError as error:
                    job.fail(f"error: the compiler cannot start a process: {error.strerror}\n")

    def _worker_for(self, job: Job) -> Worker:
        if free := [each for each in self.workers if not each.job]:
            return next((each for each in free if job.program in each.open_programs), free[0])
        self.workers.append(Worker())
        return self.workers[-1]

    def _collect(self, which: Worker) -> None:
        try:
            reply = messages.receive(which.channel.fileno())
        except (EOFError, ValueError, OSError):
            self._bury(which, overdue=False)
            return
        job, which.job, which.deadline = which.job, None, time.monotonic() + SPARE_WORKER_SECONDS
        assert job
        if which is self.translator:
            job.fields[2], job.seconds_spent = reply[0], messages.as_number(reply[1]) / 1e9
            self.waiting.insert(0, job)
            self._bury(which, overdue=False)
            return
        job.finish(reply[:2])
        which.open_programs = reply[2:]
        ran_passes = job.settings.passes and job.key.task is not Task.CODE  # they may have changed anything
        if ran_passes or which.jobs_started >= JOBS_PER_WORKER or which.resident_bytes() > _RETIREMENT_BYTES:
            self._bury(which, overdue=False)

    def _bury(self, which: Worker, overdue: bool) -> None:
        self.workers.remove(which)
        status, words = which.end()
        if job := which.job:
            log = failure_log(status, words, job.settings, overdue)
            if worker.may_fall_back(job.key, job.settings) and not job.reason and not job.background:
                job.reason = log
                if status == -signal.SIGKILL:  # the machine's doing, which must not leave slow code in the cache
                    job.fields[0] = b""
                self.waiting.insert(0, job)
            else:
                job.fail(log)

    def _linger(self) -> None:
        """Finishes the host's variants. It holds nothing of the host's, and runs only where nothing else wants to."""
        deadline = time.monotonic() + LINGER_SECONDS
        os.chdir("/")
        self._let_go_of_host()
        with ExitStack() as turns:
            folders = set[bytes]()  # where it has the turn: hosts that end together must not fill the machine
            for requests in (self.wishes.variants, self.wishes.rivals):
                self._grant(requests(), deadline, folders, turns)

    def _grant(self, requests: list[list[bytes]], deadline: float, folders: set[bytes], turns: ExitStack) -> None:
        begun = {each.job.fields[1] for each in self.workers if each.job}
        wanted = [Job(fields, True, None, None) for fields in requests if fields[1] not in begun]
        while time.monotonic() < deadline:
            self._drop_pointless()
            while wanted and sum(bool(each.job) for each in self.workers) < self.most_workers:
                folder = wanted[0].fields[0]
                if not os.path.isdir(folder) or self._find_in_cache(wanted[0]):
                    del wanted[0]
                    continue
                if folder not in folders and not cache.take_turn(os.fsdecode(folder), turns):
                    break
                folders.add(folder)
                self._load_compiler()
                self._queue(wanted.pop(0))
                self._assign()
            for each in [each for each in self.workers if not each.job]:
                self._bury(each, overdue=False)
            if not wanted and not self.workers:
                return
            self._watch(min(time.monotonic() + _TURN_SECONDS, deadline))

    def _let_go_of_host(self) -> None:
        with suppress(OSError):
            self.control.shutdown(socket.SHUT_RDWR)  # a host that has only been idle starts another compiler
        for waiting in self.waiting:
            waiting.close()
        self.waiting.clear()
        os.nice(LINGER_NICENESS)
        for process in (os.getpid(), *(each.pid for each in self.workers)):
            with suppress(OSError):
                os.sched_setscheduler(process, LINGER_POLICY, os.sched_param(0))
        for each in list(self.workers):
            os.setpriority(os.PRIO_PGRP, each.pid, LINGER_NICENESS)
            if job := each.job:
                job.close()
                if not job.background:
                    each.job = None
                    self._bury(each, overdue=False)

    @staticmethod
    def _find_in_cache(job: Job) -> bool:
        """A variant that is there may have dropped off its kernel's list, and is put back."""
        folder = os.fsdecode(job.fields[0])
        if is_there := cache.results_of(folder, job.fields[1]) is not None:
            cache.remember_variant(folder, job.key)
        return is_there

    def _drop_pointless(self) -> None:
        """What would go to a cache that has been removed, or cannot be written to."""
        for each in list(self.workers):
            if each.job and not os.access(each.job.fields[0], os.W_OK):
                self._bury(each, overdue=False)
