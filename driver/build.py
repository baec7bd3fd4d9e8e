"""Builds the driver, the stub through which PyOpenCL finds it, and the builtin library.

Hatchling calls `DriverHook`. Run as a script, this rebuilds the driver in the checkout, for the
running interpreter's environment. CRULLER_BUILD_ARCHITECTURE=aarch64 makes a wheel for ARM64.
"""

import json
import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

DRIVER = Path(__file__).resolve().parent
ROOT = DRIVER.parent
PACKAGE = ROOT / "src" / "cruller"
LIBRARY = "libcruller.so"
STUB = "libcruller-stub.so"
BUILTINS = "builtins/compiled"
GLIBC = "2.27"  # the oldest for which llvmlite has wheels
LANGUAGE = ("-std=gnu11", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter")


def driver_sources() -> list[Path]:
    return sorted(path for path in DRIVER.rglob("*.c") if path.parent.name != "stub")


def _write(path: Path, text: str) -> None:
    """An unchanged file keeps its time, and with that the compiler's cache stays warm."""
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def _from_checkout(module: str) -> Any:
    sys.path.insert(0, str(PACKAGE.parent))
    try:
        return import_module(module)
    finally:
        del sys.path[0]


def write_headers(folder: Path) -> list[str]:
    """Returns the options that compile the driver's sources against them."""
    generate = _from_checkout("cruller.opencl.headers").generate
    folder.mkdir(parents=True, exist_ok=True)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    for name, text in generate(version).items():
        _write(folder / name, text)
    return [*LANGUAGE, f"-I{folder}", f"-I{DRIVER}"]


def _link(output: Path, architecture: str, arguments: Sequence[str | Path]) -> None:
    ziglang = find_spec("ziglang")
    assert ziglang and ziglang.origin, "ziglang is a build requirement"
    zig = Path(ziglang.origin).with_name("zig")
    options = ["-target", f"{architecture}-linux-gnu.{GLIBC}", "-O2", "-g0", "-shared", "-fPIC", "-fvisibility=hidden"]
    # Its threads outlive any dlclose, and a loader's functions of the same names must not replace its own.
    options += ["-Wl,-z,nodelete", "-Wl,-Bsymbolic", "-Wl,-z,defs", f"-Wl,-soname,{output.name}"]
    output.parent.mkdir(parents=True, exist_ok=True)
    fresh = output.with_suffix(".new.so")
    subprocess.run([zig, "cc", *options, *arguments, "-o", fresh], check=True)
    fresh.replace(output)  # a running program keeps the file that it has mapped


def build(library: Path, stubs: Path, scratch: Path, architecture: str, path_from_stub: str) -> None:
    _link(library, architecture, [*write_headers(scratch / "include"), *driver_sources()])
    where = f"-DDRIVER_PATH={json.dumps(path_from_stub, ensure_ascii=False)}"
    _link(stubs / STUB, architecture, [*LANGUAGE, where, f'-DDRIVER_SONAME="{LIBRARY}"', DRIVER / "stub" / "stub.c"])
    _write(stubs / "cruller.icd", f"$ORIGIN/{STUB}\n")


def build_builtins(folder: Path) -> list[Path]:
    return list(_from_checkout("cruller.builtins.precompile").precompile(folder))


def build_in_place(stubs: Path) -> None:
    build_builtins(PACKAGE / BUILTINS)
    build(PACKAGE / LIBRARY, stubs, ROOT / "build", platform.machine(), str(PACKAGE / LIBRARY))
    _write(PACKAGE / "interpreter.txt", sys.executable)


class DriverHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        architecture = os.environ.get("CRULLER_BUILD_ARCHITECTURE", platform.machine())
        if sys.platform != "linux" or architecture not in ("x86_64", "aarch64"):
            raise RuntimeError(f"Cruller runs on Linux for x86_64 and aarch64, not on {sys.platform} {architecture}")
        self.scratch = tempfile.TemporaryDirectory()
        scratch = Path(self.scratch.name)
        files = {str(scratch / name): f"pyopencl/.libs/{name}" for name in (STUB, "cruller.icd")}
        if version == "editable":
            build_in_place(scratch)
        else:
            build(scratch / LIBRARY, scratch, scratch, architecture, f"$ORIGIN/../../cruller/{LIBRARY}")
            files[str(scratch / LIBRARY)] = f"cruller/{LIBRARY}"
            files |= {str(path): f"cruller/{BUILTINS}/{path.name}" for path in build_builtins(scratch / "builtins")}
        build_data["force_include"].update(files)
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-manylinux_{GLIBC.replace('.', '_')}_{architecture}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


if __name__ == "__main__":
    try:
        build_in_place(Path(sysconfig.get_path("platlib"), "pyopencl", ".libs"))
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
