"""Runs a job in a process of its own: LLVM dies of some malformed files, and a user's pass may do anything."""

import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn, TypeVar

from cruller import toolchain
from cruller.cli.errors import CommandError
from cruller.frontend.errors import BuildError

_Result = TypeVar("_Result")


def isolated(job: Callable[[], _Result], subject: str) -> _Result:
    """Gives the job's result, or raises what a command may raise. If it dies, the error starts with `subject`."""
    answer = toolchain.memory_file()
    _flush()
    child = os.fork()
    if not child:
        _be_child(job, answer)
    try:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except KeyboardInterrupt:
        os.kill(child, signal.SIGKILL)
        raise
    content = toolchain.take_content(answer)
    if status or not content:
        raise CommandError(f"{subject} {toolchain.describe_end(status)}")
    result: _Result | BaseException = pickle.loads(content)
    if isinstance(result, BaseException):
        raise result
    return result


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


def _be_child(job: Callable[[], object], answer: int) -> NoReturn:
    status = 1
    try:
        try:
            result = job()
        except (BuildError, CommandError, OSError, KeyboardInterrupt) as error:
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
