"""Runs a job in a process of its own: LLVM dies of some malformed files, and a user's pass may do anything."""

import os
import pickle
import subprocess
import sys
from importlib import import_module
from typing import Any

from cruller.frontend.errors import BuildError
from cruller.interface.errors import UsageError
from cruller.toolchain import describe_end

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def apart(job: str, *arguments: object) -> Any:
    """Calls "MODULE.FUNCTION" of `jobs`. It is given by name, as the caller must not import it.

    What it prints goes to `sys.stderr`, where a notebook shows it.
    """
    command = [sys.executable, "-P", "-c", _START, *sys.path]
    # A file may be named by its descriptor, as a shell's `<(...)` does.
    ended = subprocess.run(command, input=pickle.dumps((job, arguments)), capture_output=True, close_fds=False)
    sys.stderr.write(ended.stderr.decode(errors="replace"))
    if ended.returncode or not ended.stdout:
        raise BuildError(f"error: the compiler {describe_end(ended.returncode)}")
    if isinstance(result := pickle.loads(ended.stdout), Exception):
        raise result
    return result


def perform(job: str, *arguments: object) -> Any:
    module, function = job.split(".")
    return getattr(import_module(f"{__package__}.jobs.{module}"), function)(*arguments)


def serve() -> None:
    job, arguments = pickle.load(sys.stdin.buffer)
    with open(os.dup(sys.stdout.fileno()), "wb") as answer:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        try:
            result = perform(job, *arguments)
        except BuildError as error:
            result = BuildError(str(error))  # the module of a subclass may load LLVM
        except (UsageError, OSError) as error:
            result = error
        pickle.dump(result, answer)
