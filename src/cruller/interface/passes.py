"""`cruller.apply_passes`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from cruller.interface.apart import apart
from cruller.interface.observing import observing
from cruller.interface.pages.markup import fragment, tag
from cruller.pass_results import Results, read_results
from cruller.scratch import ScratchFolder

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def listed(paths: Paths) -> list[str]:
    return [os.fspath(each) for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


class PassResults(Results):
    """What the passes have handed back, once the block has ended. It prints as their `at_end` functions do."""

    _report = ""

    @contextmanager
    def collecting(self, passes: Iterable[str], load: Paths, reads_all: bool) -> Iterator[dict[str, str]]:
        """Gives what an environment needs, so that the passes are applied to all that is built in it."""
        with closing(ScratchFolder("cruller-results-")) as folder:
            arguments = listed(load), ",".join(passes), str(folder.path)
            settings = apart("passes.make_settings", *arguments)
            try:
                yield settings
            finally:
                if reads_all:
                    vars(self).update(vars(read_results(folder.path)))
            if arguments[0]:
                self._report = apart("passes.report", *arguments)

    def __str__(self) -> str:
        return self._report.removesuffix("\n")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return fragment(tag("pre", str(self)))


@contextmanager
def apply_passes(first: str, *others: str, load: Paths = ()) -> Iterator[PassResults]:
    """Applies passes, each "NAME[:OPTION=VALUE]", to the programs that are built in the block.

    `load` names the files that define them. Raises BuildError.
    """
    results = PassResults()
    with results.collecting([first, *others], load, reads_all=True) as settings, observing(settings):
        yield results
