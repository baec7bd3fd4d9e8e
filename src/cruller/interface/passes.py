"""`cruller.apply_passes`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cruller.interface.apart import apart
from cruller.interface.observing import observing

PASSES_SETTING = "CRULLER_PASSES"
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def listed(paths: Paths) -> list[str]:
    return [os.fspath(each) for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def pass_settings(passes: Iterable[str], load: Paths) -> dict[str, str]:
    """What an environment needs, so that the passes are applied to all that is built in it."""
    return {PASSES_SETTING: apart("passes.make_setting", listed(load), ",".join(passes))}


@contextmanager
def apply_passes(first: str, *others: str, load: Paths = ()) -> Iterator[None]:
    """Applies passes, each "NAME[:OPTION=VALUE]", to the programs that are built in the block.

    `load` names the files that define them. Raises BuildError.
    """
    with observing(pass_settings([first, *others], load)):
        yield
