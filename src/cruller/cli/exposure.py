"""Whether a registration would let somebody run code in the programs of others.

Every OpenCL program that reads a vendors folder loads the driver, which runs the compiler with its Python. Whoever can
write that folder has this power already. Nobody else may gain it.
"""

import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

from cruller.cli.writers import ROOT, Right, Writer, is_among, rights_to_change, rights_to_replace, rights_to_write
from cruller.interface.driver import DRIVER

SYSTEM_INSTALLATION = """\
To register for all users, install Cruller where only root can write, with a Python of the system:
    sudo /usr/bin/python3 -m venv /opt/cruller
    sudo /opt/cruller/bin/pip install SOURCE    # Cruller's wheel or repository, without --editable
    sudo /opt/cruller/bin/cruller register --system
`cruller run -- PROGRAM` needs no registration."""


def exposure(vendors: Path) -> Right | None:
    """A right to change this installation, of somebody who cannot write the vendors folder."""
    is_trusted = cache(partial(is_among, others=ROOT | _writers_of(vendors)))
    return next((right for right in rights_to_change(map(str, _installation())) if not is_trusted(right.writer)), None)


def _writers_of(vendors: Path) -> set[Writer]:
    existing = next(each for each in (vendors, *vendors.absolute().parents) if each.exists())
    writers = {right.writer for right in rights_to_replace(str(existing))}
    if existing == vendors:
        return writers | {right.writer for right in rights_to_write(str(vendors))}
    return writers | {Writer("user", os.geteuid()), Writer("user", existing.stat().st_uid)}


def _installation() -> Iterator[Path]:
    """All that the driver or the compiler's process may load."""
    yield DRIVER.parents[1]
    yield Path(sys.executable)
    if (named := DRIVER.with_name("interpreter.txt")).is_file():
        yield Path(named.read_text())
    yield Path(sys.prefix, "pyvenv.cfg")
    yield from map(Path, site.getsitepackages())
    for name in ("llvmlite", "ziglang"):
        if (spec := find_spec(name)) and spec.origin:
            yield Path(spec.origin).parents[1]
    yield Path(sysconfig.get_path("stdlib"))
    for prefix in (sys.prefix, sys.base_prefix):
        yield from Path(prefix, "bin").glob("python3*")
        yield from Path(prefix, "lib").glob("*.so*")
