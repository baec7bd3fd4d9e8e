"""A schedule: all that is chosen about a kernel's code for a GPU. Every schedule gives the same results.

    items=4 adjacent=1 resident=0

A part that is left out is open, and the compiler chooses it.
"""

from cruller.records import asdict, dataclass
from cruller.targets.schedule_text import read_number, read_words

ITEM_COUNTS = (1, 2, 4, 8)
MOST_RESIDENT = 16


@dataclass(frozen=True)
class Schedule:
    items: int | None = None  # along dimension 0, that one thread runs
    adjacent: int | None = None  # 1 if those are neighbours, 0 if they lie evenly spread over the launch
    resident: int | None = None  # if not 0, a multiprocessor gets no more groups than this to share its registers

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in asdict(self).items() if value is not None)

    @property
    def least_items(self) -> int:
        """It takes two to be neighbours."""
        return self.items or (2 if self.adjacent else 1)

    def keeps(self, asked: "Schedule") -> bool:
        return all(value in (None, getattr(self, name)) for name, value in asdict(asked).items())


def read_schedule(text: str) -> Schedule:
    """Raises BuildError."""
    allowed = {"items": ITEM_COUNTS, "adjacent": range(2), "resident": range(MOST_RESIDENT + 1)}
    values = read_words(text, allowed)
    return Schedule(*(read_number(values, name, numbers) for name, numbers in allowed.items()))
