"""What `cruller.explain` gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from cruller.checker.report.text import harmless
from cruller.interface.pages.markup import Markup, fragment, tag

_MARGIN = " " * 21
_LEAST_SHARE = 0.005  # that is shown
_DEEPEST_SHADE = 0.55  # the opacity behind the costliest line


@dataclass(frozen=True)
class ExplainedKernel:
    name: str
    summary: str  # how its work-items are put in vectors or threads
    schedule: str


@dataclass(frozen=True)
class ExplainedLine:
    file: str
    line: int
    source: str
    behaviour: str | None  # "uniform", "varying" or "divergent", or None for a line without code
    share: float  # of the time, from 0 to 1
    notes: Sequence[str]
    hints: Sequence[str]


@dataclass(frozen=True, repr=False)
class Explanation:
    kernels: Sequence[ExplainedKernel]
    lines: Sequence[ExplainedLine] = ()  # but for long stretches that no kernel runs
    basis: str = ""  # a sentence that says whether the shares are measured

    def __str__(self) -> str:
        return "\n".join(map(harmless, self._text()))

    __repr__ = __str__

    def _text(self) -> Iterator[str]:
        for kernel in self.kernels:
            yield _heading(kernel)
            yield f"schedule: {kernel.schedule}"
        yield from filter(None, ["" if self.kernels else "The program has no kernels.", self.basis])
        for file, rows in self._files():
            yield from ("", file)
            for line in rows:
                if line:
                    yield f"{_percent(line):>4} {line.line:5} {line.behaviour or '':9} | {line.source}".rstrip(" \t")
                    yield from (f"{_MARGIN}|   ^ {remark}" for remark in _remarks(line))
                else:
                    yield f"{'...':>10}"
        if hinted := sorted((each for each in self.lines if each.hints), key=lambda at: (-at.share, at.file, at.line)):
            yield from ("", "Hints, for the costliest lines first")
        for line in hinted:
            yield from (f"{_percent(line):>4} {line.file}:{line.line}: {hint}" for hint in line.hints)

    def _files(self) -> Iterator[tuple[str, list[ExplainedLine | None]]]:
        """None stands for lines that are left out."""
        for file, lines in groupby(self.lines, key=lambda line: line.file):
            rows, following = list[ExplainedLine | None](), 1
            for line in lines:
                rows += [None, line] if line.line > following else [line]
                following = line.line + 1
            yield file, rows

    def markup(self) -> Iterator[Markup]:
        for kernel in self.kernels:
            yield tag("p", _heading(kernel), tag("br"), tag("span", f"schedule: {kernel.schedule}", css="faint"))
        yield tag("p", self.basis if self.kernels else "The program has no kernels.", css="faint")
        most = max((line.share for line in self.lines), default=0) or 1
        for file, rows in self._files():
            body = (_row(line, most) if line else tag("tr", tag("td"), tag("td", "...", css="faint")) for line in rows)
            yield tag("div", tag("table", tag("caption", file), *body, css="listing"), css="wide")

    def _repr_html_(self) -> str:
        return fragment(*self.markup())


def _heading(kernel: ExplainedKernel) -> str:
    return f"kernel '{kernel.name}'" + f": {kernel.summary}" * bool(kernel.summary)


def _percent(line: ExplainedLine) -> str:
    return f"{line.share:.0%}" if line.share >= _LEAST_SHARE else ""


def _remarks(line: ExplainedLine) -> list[str]:
    return [*line.notes, *(f"hint: {hint}" for hint in line.hints)]


def _row(line: ExplainedLine, most: float) -> Markup:
    notes = [tag("div", note, css="remark") for note in line.notes]
    notes += [tag("div", f"hint: {hint}", css="remark hint") for hint in line.hints]
    return tag(
        "tr",
        tag("td", _percent(line)),
        tag("td", str(line.line), css="faint"),
        tag("td", line.behaviour or "", css="faint left"),
        tag("td", tag("code", line.source), *notes, css="left"),
        style=f"background: rgba(255, 120, 0, {_DEEPEST_SHADE * line.share / most:.2f})",
    )
