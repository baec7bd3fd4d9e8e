"""What a profile says of each kernel's time: a timeline of `cruller profile --trace`, or a file of `perf record`."""

import json
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from cruller.opencl.cxx_names import readable_name

_PERF_MAGIC = b"PERFILE2"
_SAMPLE = re.compile(r"^ *[0-9a-f]+ kernel\.(\w+)\S*$(?:\n  (.+):(\d+)$)?", re.MULTILINE)


class ProfileError(Exception):
    pass


@dataclass
class Measured:
    """Times in any one unit."""

    kernels: Counter[str] = field(default_factory=Counter)
    lines: dict[str, Counter[tuple[str, int]]] = field(default_factory=lambda: defaultdict(Counter))  # by kernel


def read_profile(path: str) -> Measured:
    """Raises ProfileError."""
    try:
        with open(path, "rb") as file:
            if file.peek().startswith(_PERF_MAGIC):
                return _read_perf_samples(_perf_samples(path))
            launches = [event for event in json.load(file)["traceEvents"] if event.get("cat") == "kernel"]
        measured = Measured()
        for launch in launches:
            waited = launch["args"].get("waiting for code, us", 0)
            measured.kernels[launch["name"]] += round((launch["dur"] - waited) * 1000)
    except OSError as error:
        raise ProfileError(f"cannot read '{path}': {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise ProfileError(f"'{path}' comes neither from `cruller profile --trace` nor from `perf record`") from None
    return measured


def _perf_samples(path: str) -> str:
    if not shutil.which("perf"):
        raise ProfileError(f"'{path}' can only be read by perf, which is not installed")
    # Source lines are slow to find, so the samples outside kernels are left out first.
    command = ["perf", "script", "--hide-call-graph", "--input", path]
    symbols = ",".join(set(re.findall(r" (kernel\.\S+)", _run([*command, "--fields=ip,sym"], path))))
    return _run([*command, "--fields=ip,sym,srcline", "--symbols", symbols], path) if symbols else ""


def _run(command: list[str], path: str) -> str:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise ProfileError(f"perf cannot read '{path}': {result.stderr.strip()}")
    return result.stdout


def _read_perf_samples(text: str) -> Measured:
    measured = Measured()
    for symbol, file, line in _SAMPLE.findall(text):
        kernel = readable_name(symbol)
        measured.kernels[kernel] += 1
        if line:
            measured.lines[kernel][file, int(line)] += 1
    return measured
