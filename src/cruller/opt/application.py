"""Applies users' passes to the programs that an application builds."""

import argparse
import os
import shlex
import signal
from collections.abc import Sequence

from cruller.opencl.results import RESULTS_SETTING
from cruller.opt.blame import OutOfTime, blaming
from cruller.opt.definition import PassError, read_steps
from cruller.opt.llvm_text import plain_kernels, read_llvm, verified_bitcode
from cruller.opt.loading import known_passes
from cruller.opt.runner import run_steps
from cruller.pass_results import read_results

# The passes are stopped before the supervisor would end the process, which leaves time to say where they hang.
_SHARE_OF_TIME = 0.75


def make_setting(paths: Sequence[str], passes: str) -> str:
    """The value of CRULLER_PASSES. Raises now what would otherwise fail each build."""
    read_steps(passes, known_passes(paths))
    return shlex.join([*(f"--load={os.path.abspath(path)}" for path in paths), f"--passes={passes}"])


def make_settings(paths: Sequence[str], passes: str, folder: str) -> dict[str, str]:
    """The environment of a program that gets the passes, and hands their results back to an empty folder."""
    settings = {"CRULLER_PASSES": make_setting(paths, passes)}
    return settings | {RESULTS_SETTING: os.path.abspath(folder)} if paths else settings  # ours give no results


def show_results(paths: Sequence[str], passes: str, folder: str) -> None:
    """Calls the passes' `at_end` functions. If they have none, it prints the results itself."""
    results = read_results(folder)
    if not results.is_complete:
        print("warning: counters or records are missing: a launch made too many, or the program was cut short")
    definitions = dict.fromkeys(step.definition for step in read_steps(passes, known_passes(paths)))
    reporters = {each.name: each.reporter for each in definitions if each.reporter}
    if not reporters and (text := str(results)):
        print(text)
    for name, reporter in reporters.items():
        with blaming(f"the pass '{name}' failed at the program's end"):
            reporter(results)


def _read_setting(setting: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False, allow_abbrev=False)
    parser.add_argument("--load", action="append", default=[])
    parser.add_argument("--passes", default="")
    try:
        arguments, others = parser.parse_known_args(shlex.split(setting))
    except (argparse.ArgumentError, ValueError) as error:
        raise PassError(f"error: in CRULLER_PASSES: {error}") from None
    if others:
        raise PassError(f"error: CRULLER_PASSES takes --load and --passes, not '{others[0]}'")
    return arguments


def apply_passes(setting: str, bitcode: bytes, build_seconds: float) -> bytes:
    """A portable module after the passes. The process is not fit for other work afterwards. Raises BuildError."""

    def expire(*_: object) -> None:
        raise OutOfTime(f"it ran out of time: a build has {build_seconds:g} seconds, or CRULLER_BUILD_SECONDS")

    arguments = _read_setting(setting)
    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, build_seconds * _SHARE_OF_TIME)
    try:
        steps = read_steps(arguments.passes, known_passes(arguments.load))
        return verified_bitcode(str(run_steps(plain_kernels(read_llvm(bitcode, "the program")), steps)))
    except (OSError, OutOfTime) as error:
        raise PassError(f"error: cannot run the passes: {error}") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
