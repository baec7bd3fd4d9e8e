"""Times, sizes and tables, as text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_LONGEST_CXX_NAME = 72
ROWS = 30  # of one table


def _scaled(value: float, units: tuple[str, ...]) -> str:
    power = next((power for power in range(len(units)) if value < 999.5 * 1000**power), len(units) - 1)
    scaled = value / 1000**power
    return f"{scaled:.{0 if scaled >= 99.95 or not power else 1 if scaled >= 9.995 else 2}f} {units[power]}"


def format_time(nanoseconds: float) -> str:
    return _scaled(nanoseconds, ("ns", "us", "ms", "s"))


def format_size(count: float) -> str:
    return _scaled(count, ("B", "kB", "MB", "GB", "TB"))


def row_label(name: str) -> str:
    """A long C++ name loses its namespaces, and then its end."""
    if len(name) > _LONGEST_CXX_NAME and "::" in name:
        name = re.sub(r"\w+::", "", name)
        name = name if len(name) <= _LONGEST_CXX_NAME else f"{name[: _LONGEST_CXX_NAME - 3]}..."
    return "  " + "".join(letter if letter.isprintable() else "?" for letter in name)


class Table(NamedTuple):
    rows: Sequence[Sequence[str]]  # the first has the title and the columns' names
    footer: str = ""

    def __str__(self) -> str:
        return "\n".join([*_aligned(self.rows), *filter(None, [self.footer])])


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for label, *cells in rows:
        yield "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])
