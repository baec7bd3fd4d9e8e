"""`cruller cache [show | clear | fill -- PROGRAM]`"""

import argparse
import os
import sys
import tempfile

from cruller.cli.errors import CommandError
from cruller.cli.host import add_program_argument, command_of, run_program
from cruller.opencl.protocol import TIER_SETTING
from cruller.service import cache

ELSEWHERE = "set CRULLER_CACHE_DIR to a folder of your own"
_PROBE_BYTES = 1 << 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_show)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    actions.add_parser("show", help="print its folder and its size; the default")
    actions.add_parser("clear", help="remove its entries").set_defaults(action=_clear)
    fill = actions.add_parser("fill", help="run a program, and keep the best code for each of its launches")
    fill.set_defaults(action=_fill)
    add_program_argument(fill)


def run(arguments: argparse.Namespace) -> int:
    folder = cache.default_folder()
    if folder is None:
        raise CommandError("there is no cache: set HOME or CRULLER_CACHE_DIR")
    status: int = arguments.action(folder, arguments)
    return status


def usage(folder: str) -> str:
    entries = cache.contents(folder) if os.path.exists(folder) else []
    size = sum(entry.size for entry in entries) / (1 << 20)
    return f"{len(entries)} {'entry' if len(entries) == 1 else 'entries'}, {size:.1f} MiB"


def obstacle(folder: str) -> tuple[str, str] | None:
    """Why nothing can be added to the cache, and a remedy. It makes the folder, as the driver would."""
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        if not cache.is_trusted(folder):
            return "is not used, since other users can write there", f"`chmod go-w` it, or {ELSEWHERE}"
        if not os.access(folder, os.W_OK):
            return "is read-only, so new programs are compiled in each run", ELSEWHERE
        with tempfile.TemporaryFile(dir=folder) as probe:  # the disk may be full
            probe.write(bytes(_PROBE_BYTES))
    except OSError as error:
        return f"cannot be used: {error.strerror}", ELSEWHERE
    return None


def _state(folder: str) -> str:
    return f"{folder}: {usage(folder)} of at most {cache.size_limit() >> 20} MiB"


def _show(folder: str, arguments: argparse.Namespace) -> int:
    print(_state(folder))
    return 0


def _clear(folder: str, arguments: argparse.Namespace) -> int:
    before = usage(folder)
    if os.path.exists(folder):
        cache.shrink(folder, 0)
    print(f"{folder}: removed {before}")
    return 0


def _require_usable(folder: str, status: int = 1) -> None:
    if found := obstacle(folder):
        raise CommandError(f"cannot fill the cache: {folder} {found[0]}; {found[1]}", status)


def _fill(folder: str, arguments: argparse.Namespace) -> int:
    # Mistakes are better known before a long run.
    command_of(arguments)
    cache.size_limit()
    _require_usable(folder)
    before = {entry.path for entry in cache.contents(folder)}
    status = run_program(arguments, {TIER_SETTING: "fill", "CRULLER_CACHE_DIR": folder})
    _require_usable(folder, status or 1)
    added = sum(entry.path not in before for entry in cache.contents(folder))
    print(f"{_state(folder)}; this run added {added}", file=sys.stderr)
    return status
