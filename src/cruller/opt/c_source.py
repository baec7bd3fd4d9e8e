"""Plain C to LLVM, with the headers that come with the toolchain."""

import codecs
import os
import platform
from collections.abc import Sequence

from cruller import toolchain
from cruller.frontend.clang import line_directive, refuse_non_source
from cruller.frontend.errors import BuildError

# At -O0 clang would forbid any later optimisation.
_ARGUMENTS = ("clang", "-x", "c", "-fPIC", "-fno-discard-value-names", "-Xclang", "-disable-O0-optnone")
_LATEST_GLIBC = "38"


def _header_arguments(triple: str) -> list[str]:
    library = os.path.join(os.path.dirname(toolchain.zig_path()), "lib")
    family = triple.partition("-")[0].replace("x86_64", "x86")
    folders = [f"{family}-linux-gnu", "generic-glibc", f"{family}-linux-any", "any-linux-any"]
    paths = [f"{library}/include", *(f"{library}/libc/include/{folder}" for folder in folders), "/usr/include"]
    minor = platform.libc_ver()[1].partition(".")[2] or _LATEST_GLIBC
    return ["-nostdinc", f"-D__GLIBC_MINOR__={minor}", *(word for path in paths for word in ("-idirafter", path))]


def compile_c(source: bytes, name: str, triple: str, options: Sequence[str] = ()) -> tuple[bytes, str]:
    """Gives bitcode and clang's warnings. Raises BuildError."""
    refuse_non_source(source, name)
    command = [*_ARGUMENTS, "-target", triple, *_header_arguments(triple), *options, "-emit-llvm", "-c", "-o", "-", "-"]
    outcome = toolchain.run(command, line_directive(name) + source.removeprefix(codecs.BOM_UTF8))
    log = outcome.errors.decode(errors="replace")
    if outcome.status:
        raise BuildError(log or f"error: clang {toolchain.describe_end(outcome.status)}")
    return outcome.output, log
