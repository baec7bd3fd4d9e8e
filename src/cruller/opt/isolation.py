"""Runs a job in a process of its own: a pass may hang, exit or keep state, and LLVM dies of some malformed files."""

import math
import os
import pickle
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable
from typing import NoReturn, TypeVar

from cruller import toolchain
from cruller.frontend.errors import BuildError

_Result = TypeVar("_Result")
_GRACE_SECONDS = 2  # for the job to say where it hangs
_POLL_SECONDS = 0.003


class OutOfTime(BaseException):
    """Not an Exception, so that a pass's own `except Exception` lets it through."""


def _too_long(seconds: float) -> str:
    return f"the passes did not finish in {seconds:g} seconds; --time-limit gives them longer"


def isolated(job: Callable[[], _Result], subject: str, seconds: float = 0) -> _Result:
    """Gives the job's result, or raises its BuildError or OSError. If it dies, the error starts with `subject`."""
    answer = toolchain.memory_file()
    _flush()
    child = os.fork()
    if not child:
        _be_child(job, answer, seconds)
    try:
        status = _wait(child, seconds)
    finally:
        content = toolchain.take_content(answer)
    if status or not content:
        raise BuildError(f"{subject} {toolchain.describe_end(status)}")
    result: _Result | BaseException = pickle.loads(content)
    if isinstance(result, BaseException):
        raise result
    return result


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()


def _wait(child: int, seconds: float) -> int:
    deadline = time.monotonic() + seconds + _GRACE_SECONDS
    try:
        while not (ended := os.waitpid(child, os.WNOHANG if seconds else 0))[0]:
            if time.monotonic() > deadline:
                raise BuildError(f"error: {_too_long(seconds)}")
            time.sleep(_POLL_SECONDS)
    except BaseException:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        raise
    return os.waitstatus_to_exitcode(ended[1])


def _limit_time(seconds: float) -> None:
    def expire(*_: object) -> None:
        raise OutOfTime(_too_long(seconds))

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    # Should the parent be killed first, nobody else would end a job that ignores the alarm.
    limit, ceiling = math.ceil(seconds + _GRACE_SECONDS) * (os.cpu_count() or 1), resource.getrlimit(resource.RLIMIT_CPU)[1]
    if ceiling == resource.RLIM_INFINITY or limit < ceiling:
        resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))


def _be_child(job: Callable[[], object], answer: int, seconds: float) -> NoReturn:
    status = 1
    try:
        try:
            if seconds:
                _limit_time(seconds)
            result = job()
            signal.setitimer(signal.ITIMER_REAL, 0)
            _flush()
        except OutOfTime as error:
            result = BuildError(f"error: {error}")
        except (BuildError, OSError, KeyboardInterrupt) as error:
            result = error
        with open(answer, "wb") as file:
            pickle.dump(result, file)
        status = 0
        _flush()
    except Exception:
        if status:
            traceback.print_exc()
    finally:
        os._exit(status)
