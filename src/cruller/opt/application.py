"""Applies users' passes to the programs that an application builds."""

import argparse
import os
import shlex
from collections.abc import Sequence

from cruller.opt.definition import PassError, read_steps
from cruller.opt.isolation import isolated
from cruller.opt.llvm_text import plain_kernels, read_llvm, verified_bitcode
from cruller.opt.loading import known_passes
from cruller.opt.runner import run_steps

DEFAULT_SECONDS = 60.0


def make_setting(paths: Sequence[str], passes: str, seconds: float | None) -> str:
    """The value of CRULLER_PASSES. Raises now what would otherwise fail each build."""
    seconds = seconds or DEFAULT_SECONDS
    isolated(lambda: len(read_steps(passes, known_passes(paths))), "error: the process that loads the passes", seconds)
    loads = [f"--load={os.path.abspath(path)}" for path in paths]
    return shlex.join([*loads, f"--passes={passes}", f"--time-limit={seconds}"])


def _read_setting(setting: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False, allow_abbrev=False)
    parser.add_argument("--load", action="append", default=[])
    parser.add_argument("--passes", default="")
    parser.add_argument("--time-limit", type=float, default=DEFAULT_SECONDS)
    try:
        arguments, others = parser.parse_known_args(shlex.split(setting))
    except (argparse.ArgumentError, ValueError) as error:
        raise PassError(f"error: in CRULLER_PASSES: {error}") from None
    if others:
        raise PassError(f"error: CRULLER_PASSES takes --load, --passes and --time-limit, not '{others[0]}'")
    return arguments


def apply_passes(setting: str, bitcode: bytes) -> bytes:
    """A portable module after the passes. Their files are read anew each time. Raises BuildError."""
    arguments = _read_setting(setting)

    def job() -> bytes:
        os.dup2(2, 1)  # the application's output is its own
        steps = read_steps(arguments.passes, known_passes(arguments.load))
        return verified_bitcode(str(run_steps(plain_kernels(read_llvm(bitcode, "the program")), steps)))

    try:
        return isolated(job, "error: the process that runs the passes", arguments.time_limit)
    except OSError as error:
        raise PassError(f"error: cannot run the passes: {error}") from None
