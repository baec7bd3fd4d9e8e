"""OpenCL C to portable, unoptimised LLVM."""

import codecs
import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cruller import toolchain
from cruller.frontend.errors import BuildError
from cruller.frontend.includes import EmbeddedHeaders, Includes
from cruller.frontend.options import Options, parse_options
from cruller.frontend.prelude import prelude_arguments
from cruller.opencl.protocol import BINARY_MAGIC

SOURCE_NAME = "<source>"
MAX_SOURCE_BYTES = 64 << 20
MAX_LOG_BYTES = 1 << 20
MAX_NESTING = 1024
BITCODE_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")

_ARGUMENTS = (
    *("clang", "-cc1", "-triple", "spir64-unknown-unknown", "-x", "cl", "-disable-free"),
    # -O2 without its passes: -O0 would mark every function `noinline`.
    *("-O2", "-disable-llvm-passes", "-disable-llvm-verifier", "-disable-lifetime-markers"),
    # Real kernels pass unset values, pun types, let pointers stray and expect a plain `inline` to have a body.
    *("-no-enable-noundef-analysis", "-relaxed-aliasing", "-fwrapv-pointer", "-fgnu89-inline"),
    "-ffreestanding",  # so that `main` is a name like any other
    *("-cl-kernel-arg-info", "-nostdsysteminc", "-nobuiltininc"),
    *("-ferror-limit", "50", "-fbracket-depth", str(MAX_NESTING), "-Wno-unknown-warning-option"),
)
# The compilers that most kernels were written for only warn of these.
_LENIENCE = tuple(f"-Wno-error={name}" for name in ("incompatible-pointer-types", "int-conversion", "implicit-int"))
_INCLUDED = re.compile(rb"^\.+ (.*)\n", re.MULTILINE)
_DEFINED = re.compile(r"-D((?:M|FLT|DBL|HALF|CLK|cl|as)_\w+)")
_ESCAPE = re.compile(rb"\\(.)")
_ZEROED_EVENTS = re.compile(rb"\bevent_t\b[^;{}]{1,200}\]\s*=\s*\{")
_NOT_SOURCE = {
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "the source is in UTF-16; save it as UTF-8",
    BITCODE_MAGICS: "this is LLVM bitcode, not source; `cruller opt` reads it",
    (BINARY_MAGIC,): "this is a program binary, not source; `cruller compile` and `cruller explain` read it",
    (b"; SPIR-V",): "this is SPIR-V assembly, not source; `spirv-as` makes a module of it",
    (b"\x7fELF",): "this is native code, not source",
}


class Translation(NamedTuple):
    bitcode: bytes  # with line tables
    sources: dict[str, bytes]  # the text of each file that the line tables name
    log: str
    # What each path that mattered held, or None if it did not exist. None as a whole: never reuse this result.
    dependencies: dict[str, bytes | None] | None


def line_directive(path: str) -> bytes:
    """Gives the text that follows it a file's name."""
    return b'#line 1 "%s"\n' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))


def refuse_non_source(source: bytes, name: str) -> None:
    """A compiler would complain of such a file's bytes, and not say what it is."""
    for starts, reason in _NOT_SOURCE.items():
        if source.startswith(starts):
            raise BuildError(f"{name}: error: {reason}")


def _run(
    source: bytes, name: str, options: Options, arguments: Sequence[str], inherited: Sequence[int] = ()
) -> tuple[bytes, str, list[str]]:
    """Gives clang's output, its messages, and the files that it included."""
    if len(source) > MAX_SOURCE_BYTES:
        raise BuildError(f"error: the source has {len(source)} bytes; the limit is {MAX_SOURCE_BYTES}")
    refuse_non_source(source, name)
    command = [
        *_ARGUMENTS,
        *prelude_arguments(options.version),
        *(() if "-Werror" in options.clang else _LENIENCE),
        *arguments,
        *(argument for folder in options.include_folders for argument in ("-I", _as_argument(folder))),
        # A macro of the user's replaces a predefined one, such as M_PI, without a warning.
        *(f"-U{match[1]}" for word in options.clang if (match := _DEFINED.match(word))),
        *options.clang,
        *("-H", "-fshow-skipped-includes", "-o", "-", "-"),
    ]
    forced = b"".join(b'#include "%s"\n' % os.fsencode(path) for path in options.forced_includes)
    outcome = toolchain.run(command, forced + line_directive(name) + source, inherited)
    log = _INCLUDED.sub(b"", outcome.errors)[:MAX_LOG_BYTES].decode(errors="replace")
    if outcome.status < 0:
        raise BuildError(_crash_log(log.partition("PLEASE submit a bug report")[0], outcome.status, source, name))
    if outcome.status:
        raise BuildError(log or f"error: clang {toolchain.describe_end(outcome.status)}")
    return outcome.output, log, [os.fsdecode(_ESCAPE.sub(rb"\1", path)) for path in _INCLUDED.findall(outcome.errors)]


def _crash_log(log: str, status: int, source: bytes, name: str) -> str:
    if "out of memory" in log:
        return f"{log}error: clang passed its limit of memory, which CRULLER_BUILD_MEGABYTES raises"
    log += f"error: clang {toolchain.describe_end(status)}"
    if match := _ZEROED_EVENTS.search(source):
        line = 1 + source.count(b"\n", 0, match.start())
        log += f"\n{name}:{line}: note: clang crashes on a 0 in the initialiser of an array of events: write `= {{}}`"
    return log


def _as_argument(folder: str) -> str:
    """Clang would take "@name" for a file of further arguments, and "=name" for a path in a system root."""
    return f"./{folder}" if folder.startswith(("@", "=")) else folder


def translate(
    source: bytes, options: Options, headers: Mapping[str, bytes] | None = None, name: str = SOURCE_NAME
) -> Translation:
    """Compiles one source, which may include `headers` by their names. Raises BuildError."""
    source = source.removeprefix(codecs.BOM_UTF8).rstrip(b"\0")
    includes = Includes(options.include_folders)
    with EmbeddedHeaders(headers or {}) as embedded:
        arguments = ["-emit-llvm-bc", "-debug-info-kind=line-tables-only", *embedded.arguments]
        bitcode, log, paths = _run(source, name, options, arguments, embedded.descriptors)
    sources = {name: source}
    for path in dict.fromkeys(paths):
        text = embedded.text_of(path)
        sources[path] = includes.read(path) if text is None else text
    texts = [*sources.values(), *map(os.fsencode, options.clang)]
    return Translation(bitcode, sources, log, includes.dependencies(texts))


def compile_to_text(source: str | bytes, options: str | Sequence[str] = "", name: str = SOURCE_NAME) -> str:
    """LLVM text as clang makes it, without line tables. Raises BuildError."""
    data = source.encode() if isinstance(source, str) else source
    return _run(data, name, parse_options(options), ["-emit-llvm"])[0].decode()
