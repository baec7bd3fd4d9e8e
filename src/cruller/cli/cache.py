"""`cruller cache [show|clear]`"""

import argparse
import os

from cruller.cli.errors import CommandError
from cruller.service import cache


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show")


def usage(folder: str) -> str:
    entries = cache.contents(folder) if os.path.exists(folder) else []
    size = sum(entry.size for entry in entries) / (1 << 20)
    return f"{len(entries)} {'entry' if len(entries) == 1 else 'entries'}, {size:.1f} MiB"


def run(arguments: argparse.Namespace) -> int:
    folder = cache.default_folder()
    if folder is None:
        raise CommandError("there is no cache: set HOME or CRULLER_CACHE_DIR")
    before = usage(folder)
    if arguments.action == "show":
        print(f"{folder}: {before} of at most {cache.size_limit() >> 20} MiB")
        return 0
    if os.path.exists(folder):
        cache.shrink(folder, 0)
    print(f"{folder}: removed {before}")
    return 0
