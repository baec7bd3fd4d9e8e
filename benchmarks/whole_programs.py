"""Builds the programs of `programs/`. Each is NAME.c with NAME.cl, and checks its own result."""

import subprocess
from importlib import import_module
from pathlib import Path

from job import FOLDER

from cruller import __version__, toolchain
from cruller.opencl.headers import generate

SOURCES = FOLDER / "programs"
PROGRAMS = sorted(path.stem for path in SOURCES.glob("*.c"))


def loader():
    """PyOpenCL's, which is always there, and lists the platforms that the other sections see."""
    import_module("pyopencl")  # this also tells that loader, by the environment, where PyOpenCL's folder is
    mapped = (Path(line.split(maxsplit=5)[-1]) for line in Path("/proc/self/maps").read_text().splitlines())
    return next(path for path in mapped if path.name.startswith("libOpenCL"))


def build_program(name, folder, sources=SOURCES):
    """The command that runs it, but for the device."""
    (folder / "opencl.h").write_text(generate(__version__)["opencl.h"])
    library = loader()
    options = ["-O2", "-g0", "-Wall", "-Werror", f"-I{folder}", library, f"-Wl,-rpath,{library.parent}", "-lm"]
    subprocess.run([toolchain.zig_path(), "cc", sources / f"{name}.c", *options, "-o", folder / name], check=True)
    return [folder / name, sources / f"{name}.cl"]
