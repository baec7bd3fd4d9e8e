"""The time of a small launch when it is enqueued, and when a command buffer replays it.

python benchmarks/command_buffers.py 'cruller=cruller run --' 'pocl=env OCL_ICD_VENDORS=libpocl.so.2'
"""

import argparse
import shlex
import subprocess
import tempfile
from pathlib import Path

from job import FOLDER
from whole_programs import build_program


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("platforms", nargs="+", metavar="NAME=PREFIX", help="a command that shows only that platform")
    platforms = [each.split("=", 1) for each in parser.parse_args().platforms]
    with tempfile.TemporaryDirectory() as folder:
        program = build_program("replay", Path(folder), FOLDER / "replay")
        for name, prefix in platforms:
            print(f"{name}:", subprocess.check_output([*shlex.split(prefix), *program, "CPU", ""], text=True), end="")


if __name__ == "__main__":
    main()
