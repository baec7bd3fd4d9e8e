"""Gives each line of an explanation its share of the time."""

import os
from collections import Counter
from itertools import takewhile
from operator import eq

from cruller.frontend.options import SOURCE_NAME
from cruller.interface.errors import UsageError
from cruller.kernel.lines import Lines, Place
from cruller.opencl.cxx_names import readable_name
from cruller.profiler.measured import Measured


def give_shares(lines: Lines, estimated: dict[str, Counter[Place]], measured: Measured | None, main_file: str) -> str:
    """Sets each line's share, from the times of each kernel's lines. Returns the sentence that says what they mean."""
    if measured is None:
        for times in estimated.values():
            for place, share in _shares(times, lines).items():
                lines[place].share = max(lines[place].share, share)
        return "Each line's share of its kernel's time is estimated."
    ran = [kernel for kernel in estimated if measured.kernels[readable_name(kernel)] > 0]
    if not ran:
        raise UsageError(f"the profile has no time for {', '.join(map(repr, estimated))}")
    files = {file for file, _ in lines}
    total, has_lines = sum(measured.kernels[readable_name(kernel)] for kernel in ran), True
    for kernel in ran:
        own = Counter[Place]()
        for (file, number), time in measured.lines[readable_name(kernel)].items():
            own[_nearest(main_file if file == SOURCE_NAME else file, files), number] += time
        shares = _shares(own, lines)
        has_lines &= bool(shares)
        for place, share in (shares or _shares(estimated[kernel], lines)).items():
            lines[place].share += share * (measured.kernels[readable_name(kernel)] / total)
    if has_lines:
        return "Each line's share of these kernels' time is measured."
    return "Each kernel's share of the time is measured, and how its lines share that is estimated."


def _nearest(path: str, files: set[str]) -> str:
    """The file whose path ends most like this one, as a profile may have been made in another folder."""
    parts = os.path.normpath(path).split("/")[::-1]

    def likeness(file: str) -> tuple[int, int]:
        own = os.path.normpath(file).split("/")[::-1]
        return sum(takewhile(bool, map(eq, parts, own))), -len(own)

    return max((file for file in sorted(files) if likeness(file)[0]), key=likeness, default=path)


def _shares(times: Counter[Place], lines: Lines) -> dict[Place, float]:
    own = {place: time for place, time in times.items() if place in lines and time > 0}
    total = sum(own.values())
    return {place: time / total for place, time in own.items()}
