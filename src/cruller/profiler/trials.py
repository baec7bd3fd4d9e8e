"""The schedules that were timed against each other, and what each measured."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from cruller.opencl.timeline import FIRST_CHOICE_TIME, EntrantFlag
from cruller.profiler.spans import Entrant, Span
from cruller.profiler.text import ROWS, row_label

_Trial = tuple[str, int, int]  # the kernel, the process and the track


class Trials:
    def __init__(self) -> None:
        self._entrants: dict[_Trial, dict[tuple[str, bool], tuple[int, Entrant]]] = defaultdict(dict)

    def add(self, span: Span) -> None:
        if entrant := span.entrant:
            known = self._entrants[span.name, span.process, span.track]
            key = entrant.schedule, EntrantFlag.EARLIER_CODE in entrant.flags
            known[key] = max(known.get(key, (0, entrant)), (span.start, entrant), key=lambda each: each[0])

    def table(self, times: dict[str, int]) -> Iterator[str]:
        """The kernels that took the most of these `times` come first. Empty where nothing has been measured."""
        trials = sorted(
            (trial for trial, entrants in self._entrants.items() if len(entrants) > 1),
            key=lambda trial: -times.get(trial[0], 0),
        )
        if trials:
            yield "Schedules tried in this run or earlier, with their time against the first choice"
        totals, numbers = Counter(kernel for kernel, _, _ in trials), Counter[str]()
        for trial in trials[:ROWS]:
            numbers[kernel := trial[0]] += 1
            yield row_label(kernel) + (f", hot variant {numbers[kernel]}" if totals[kernel] > 1 else "")
            entrants = sorted((entrant for _, entrant in self._entrants[trial].values()), key=lambda each: each.time)
            yield from map(_row, entrants)
        if len(trials) > ROWS:
            yield f"  and {len(trials) - ROWS:,} more"


def _row(entrant: Entrant) -> str:
    name = entrant.schedule
    if EntrantFlag.EARLIER_CODE in entrant.flags:
        name = f"the code before this variant {name}".rstrip()
    if EntrantFlag.FIRST_CHOICE in entrant.flags:
        name += " (the first choice)"
    use = "in use" if EntrantFlag.CHAMPION in entrant.flags else ""
    pairs = f"{entrant.pairs} pairs" if entrant.pairs else ""
    return f"    {use:6} {entrant.time / FIRST_CHOICE_TIME:6.2f} {pairs:>9}{row_label(name)}"
