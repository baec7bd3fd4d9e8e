"""What a program that passes have instrumented hands back. Reading it needs no LLVM, so any process may.

Each process of the program appends to a file of its own in one folder. A line is a JSON array: a `ResultKind`, and then
for a counter its name, its key and an amount, or for a record its name and its fields.
"""

import json
import os
import struct
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cruller.opencl.results import REAL_BITS, ResultKind


@dataclass
class Results:
    """`counters` and `records` are by name, and give an empty one for a name that was never used."""

    counters: defaultdict[str, Counter[Any]] = field(default_factory=lambda: defaultdict(Counter))
    records: defaultdict[str, list[tuple[Any, ...]]] = field(default_factory=lambda: defaultdict(list))
    launches: list["Results"] = field(default_factory=list)  # the same for each launch that gave any
    is_complete: bool = True

    def __str__(self) -> str:
        lines = []
        for name, counter in self.counters.items():
            for key, amount in counter.most_common():
                lines.append(f"{' '.join(map(str, (name, *_parts(key))))}: {amount}")
        return "\n".join([*lines, *(f"{name}: {len(rows)} records" for name, rows in self.records.items())])


def _parts(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def read_results(folder: str | os.PathLike[str]) -> Results:
    """All that has arrived so far."""
    whole = Results()
    for path in sorted(Path(folder).iterdir()):
        launches, pending = _read_process(path)
        whole.is_complete &= not pending
        for launch in launches:
            whole.launches.append(launch)
            whole.is_complete &= launch.is_complete
            for name, counter in launch.counters.items():
                whole.counters[name].update(counter)
            for name, rows in launch.records.items():
                whole.records[name] += rows
    return whole


def _real(fields: dict[str, int]) -> float:
    return float(struct.unpack("<d", struct.pack("<Q", fields[REAL_BITS]))[0])


def _read_process(path: Path) -> tuple[list[Results], int]:
    """Its launches, and how many sets of counters it has begun and not handed back."""
    launches, pending = list[Results](), 0
    launch, decode = Results(), json.JSONDecoder(object_hook=_real).raw_decode
    with path.open(errors="replace") as lines:
        for line in lines:
            try:
                entry, *rest = decode(line)[0]
                if entry == ResultKind.END:
                    if launch != Results():
                        launches.append(launch)
                    launch = Results()
                elif entry == ResultKind.PENDING:
                    pending += rest[0]
                else:
                    _add(launch, entry, rest)
            except (ValueError, TypeError, LookupError, struct.error):  # the program was killed, or has scribbled
                launch.is_complete = False
    if launch != Results():
        launch.is_complete = False
        launches.append(launch)
    return launches, pending


def _add(launch: Results, entry: int, rest: list[Any]) -> None:
    if entry == ResultKind.RECORD:
        launch.records[rest[0]].append(tuple(rest[1:]))
    elif entry == ResultKind.COUNTER:
        name, *key, amount = rest
        launch.counters[name][key[0] if len(key) == 1 else tuple(key)] += amount
    else:
        launch.is_complete = False
