"""The figures: printed as they come, and kept for the JSON file and the plot."""

import statistics
from dataclasses import dataclass, field

# By unit: its size in SI units, and whether more is better.
UNITS = {
    "s": (1, False),
    "ms": (1e-3, False),
    "us": (1e-6, False),
    "MB": (1e6, False),
    "%": (0.01, False),
    "G/s": (1e9, True),
    "times": (1, True),
}


@dataclass
class Row:
    section: str
    label: str
    unit: str
    values: list[float | None]  # in SI units, by platform; None for a failure or a wrong result

    def advantage(self, peer=None):
        """How many times better the first platform is than that peer, or than the best one. None if unknown."""
        subject, *peers = self.values
        peers = [value for value in (peers if peer is None else [self.values[peer]]) if value]
        if not subject or not peers:
            return None
        return subject / max(peers) if UNITS[self.unit][1] else min(peers) / subject


@dataclass
class Report:
    labels: list[str]
    descriptions: list[str]
    rows: list[Row] = field(default_factory=list)

    def _print(self, label, cells):
        widths = [max(12, len(each) + 2) for each in self.labels] + [10] * (len(self.labels) > 1)
        print(f"{label:40}" + "".join(map(str.rjust, cells, widths)), flush=True)

    def add(self, section, label, unit, values):
        if not self.rows or self.rows[-1].section != section:
            print()
            self._print(section, [*self.labels, "vs best"])
        row = Row(section, label, unit, list(values))
        self.rows.append(row)
        cells = ["FAILED" if value is None else f"{value / UNITS[unit][0]:.3f}" for value in row.values]
        self._print(f"  {label}, {unit}", [*cells, f"{ratio:.2f}" if (ratio := row.advantage()) else "-"])

    def section(self, name):
        return [row for row in self.rows if row.section == name]

    def summarise(self, section):
        """A failure of the first platform leaves no mean, lest failing look like winning."""
        rows = self.section(section)
        if any(row.values[0] is None for row in rows):
            return
        peers = [*enumerate(self.labels)][1:] + [(None, "the best peer")] * (len(self.labels) > 2)
        for peer, label in peers:
            if ratios := [ratio for row in rows if (ratio := row.advantage(peer))]:
                mean = statistics.geometric_mean(ratios)
                print(f"  against {label}: geometric mean {mean:.2f} of {len(ratios)}, lowest {min(ratios):.2f}")
