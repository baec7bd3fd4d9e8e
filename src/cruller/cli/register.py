"""`cruller register`"""

import argparse
import os
from pathlib import Path

from cruller.cli.errors import CommandError
from cruller.cli.exposure import SYSTEM_INSTALLATION, exposure
from cruller.cli.files import write_file
from cruller.cli.host import ICD_NAME, driver_path

SYSTEM_VENDORS = Path("/etc/OpenCL/vendors")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--system", action="store_true", help=f"use {SYSTEM_VENDORS} even in a conda environment")
    place.add_argument("--vendors", type=Path, metavar="FOLDER", help="use this folder of .icd files")


def default_vendors() -> Path:
    conda = os.environ.get("CONDA_PREFIX")
    return Path(conda, "etc", "OpenCL", "vendors") if conda else SYSTEM_VENDORS


def registration(arguments: argparse.Namespace, remedy: str) -> Path:
    folder: Path = arguments.vendors or (SYSTEM_VENDORS if arguments.system else default_vendors())
    existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not os.access(existing, os.W_OK):
        raise CommandError(f"cannot write to {folder}. {remedy}")
    return folder / ICD_NAME


def run(arguments: argparse.Namespace) -> int:
    driver, path = driver_path(), registration(arguments, SYSTEM_INSTALLATION)
    if right := exposure(path.parent):
        raise CommandError(
            f"{right.writer} can change {right.path} but not {path.parent}, and so could run code in every OpenCL "
            f"program that reads that folder.\n{SYSTEM_INSTALLATION}"
        )
    os.umask(0o022)  # every user's loader must be able to read it
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_symlink():
        path.unlink()
    write_file(str(path), bytes(driver) + b"\n")
    print(f"{path} now names {driver}")
    return 0
