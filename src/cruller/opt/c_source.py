"""Plain C and C++ to LLVM, with the C headers that come with the toolchain."""

import codecs
import os
import platform
import subprocess
from collections.abc import Sequence

from cruller import toolchain
from cruller.frontend.clang import line_directive, refuse_non_source
from cruller.frontend.errors import BuildError

# At -O0 clang would forbid any later optimisation.
_ARGUMENTS = ("clang", "-fPIC", "-fno-discard-value-names", "-Xclang", "-disable-O0-optnone")
_LATEST_GLIBC = "38"


def _header_arguments(triple: str) -> list[str]:
    library = os.path.join(os.path.dirname(toolchain.zig_path()), "lib")
    family = triple.partition("-")[0].replace("x86_64", "x86")
    folders = [f"{family}-linux-gnu", "generic-glibc", f"{family}-linux-any", "any-linux-any"]
    paths = [f"{library}/include", *(f"{library}/libc/include/{folder}" for folder in folders), "/usr/include"]
    minor = platform.libc_ver()[1].partition(".")[2] or _LATEST_GLIBC
    return ["-nostdinc", f"-D__GLIBC_MINOR__={minor}", *(word for path in paths for word in ("-idirafter", path))]


def _cpp_library_folders() -> list[str]:
    """Those of the system's compiler, since that will link the object with its own C++ library."""
    try:
        done = subprocess.run(["c++", "-x", "c++", "-E", "-v", os.devnull], capture_output=True, text=True)
    except OSError:
        return []
    folders = (line.strip() for line in done.stderr.splitlines() if line.startswith(" /"))
    return [folder for folder in folders if "/c++/" in folder and os.path.isdir(folder)]


def compile_cpp(source: bytes, name: str, triple: str, options: Sequence[str] = ()) -> tuple[bytes, str]:
    """Like `compile_c`."""
    folders = _cpp_library_folders()
    try:
        return _compile(source, name, triple, ["-x", "c++", *options, *(f"-isystem{each}" for each in folders)])
    except BuildError as error:
        if folders or "file not found" not in str(error):
            raise
        raise BuildError(
            f"{error}note: the C++ library's headers are those of the program 'c++': install g++"
        ) from None


def compile_c(source: bytes, name: str, triple: str, options: Sequence[str] = ()) -> tuple[bytes, str]:
    """Gives bitcode and clang's warnings. Raises BuildError."""
    return _compile(source, name, triple, ["-x", "c", *options])


def _compile(source: bytes, name: str, triple: str, options: Sequence[str]) -> tuple[bytes, str]:
    refuse_non_source(source, name)
    command = [*_ARGUMENTS, "-target", triple, *_header_arguments(triple), *options, "-emit-llvm", "-c", "-o", "-", "-"]
    outcome = toolchain.run(command, line_directive(name) + source.removeprefix(codecs.BOM_UTF8))
    log = outcome.errors.decode(errors="replace")
    if outcome.status:
        raise BuildError(log or f"error: clang {toolchain.describe_end(outcome.status)}")
    return outcome.output, log
