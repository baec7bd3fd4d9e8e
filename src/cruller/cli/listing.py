"""The source as `cruller explain` shows it, with each line's share of the time."""

import codecs
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import takewhile
from operator import eq

from cruller.checker.places import decode
from cruller.checker.report.text import harmless
from cruller.cli.errors import CommandError
from cruller.opencl.cxx_names import readable_name
from cruller.profiler.measured import Measured
from cruller.targets.cpu.explain.lines import Line, Lines

Place = tuple[str, int]  # a file and a line
_PROGRAM_TEXT = "<source>"  # the name that a running program's own text has
_MARGIN = " " * 21
_LEAST_SHARE = 0.005  # that is shown


def give_shares(lines: Lines, estimated: dict[str, Counter[Place]], measured: Measured | None, main_file: str) -> str:
    """Sets each line's share, from the times of each kernel's lines. Returns the sentence that says what they mean."""
    if measured is None:
        for times in estimated.values():
            for place, share in _shares(times, lines).items():
                lines[place].share = max(lines[place].share, share)
        return "Each line's share of its kernel's time is estimated."
    ran = [kernel for kernel in estimated if measured.kernels[readable_name(kernel)] > 0]
    if not ran:
        raise CommandError(f"the profile has no time for {', '.join(map(repr, estimated))}")
    files = {file for file, _ in lines}
    total, has_lines = sum(measured.kernels[readable_name(kernel)] for kernel in ran), True
    for kernel in ran:
        own = Counter[Place]()
        for (file, number), time in measured.lines[readable_name(kernel)].items():
            own[_nearest(main_file if file == _PROGRAM_TEXT else file, files), number] += time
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


def _percent(line: Line | None) -> str:
    return f"{line.share:4.0%}" if line and line.share >= _LEAST_SHARE else " " * 4


def listing(lines: Lines, texts: Mapping[Place, bytes]) -> Iterator[str]:
    by_file = defaultdict[str, dict[int, Line]](dict)
    for (file, number), line in lines.items():
        by_file[file][number] = line
    for file, own in by_file.items():
        yield f"\n{harmless(file)}\n"
        yield from _file_listing(file, own, texts)


def _file_listing(file: str, lines: dict[int, Line], texts: Mapping[Place, bytes]) -> Iterator[str]:
    """All of the text, but for long stretches that no kernel runs. SPIR-V may come without any."""
    name = file.removeprefix("./")
    shown = {near for number in lines for near in range(number - 8, number + 4) if (name, near) in texts} | set(lines)
    for number in sorted(shown):
        if number - 1 not in shown and number > 1:
            yield f"{'...':>10}\n"
        line, words = lines.get(number), decode(texts.get((name, number), b"").removeprefix(codecs.BOM_UTF8))
        if words or (name, number + 1) in texts or line:
            label = line.behaviour.name.lower() if line else ""
            yield f"{_percent(line)} {number:5} {label:9} | {harmless(words)}".rstrip() + "\n"
        if line:
            remarks = [*line.notes, *(f"hint: {hint}" for hint in line.hints)]
            yield from (f"{_MARGIN}|   ^ {harmless(remark)}\n" for remark in remarks)


def hints_by_share(lines: Lines) -> Iterator[str]:
    hinted = sorted((place for place, line in lines.items() if line.hints), key=lambda at: (-lines[at].share, at))
    if hinted:
        yield "\nHints, for the costliest lines first\n"
    for file, number in hinted:
        line = lines[file, number]
        yield from (f"{_percent(line)} {harmless(file)}:{number}: {hint}\n" for hint in line.hints)
