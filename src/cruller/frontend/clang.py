"""OpenCL C to portable, unoptimised LLVM."""

import codecs
import os
import re
import struct
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from cruller import toolchain
from cruller.frontend import overloads, ptx_outputs
from cruller.frontend.errors import BuildError
from cruller.frontend.includes import EmbeddedHeaders, Includes
from cruller.frontend.options import SOURCE_NAME, Options, parse_options
from cruller.frontend.prelude import prelude_arguments
from cruller.opencl.abi import DeviceKind
from cruller.opencl.protocol import BINARY_MAGIC

MAX_SOURCE_BYTES = 64 << 20
MAX_LOG_BYTES = 1 << 20
MAX_NESTING = 1024
BITCODE_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")

_ARGUMENTS = (
    *("clang", "-cc1", "-triple", "spir64-unknown-unknown", "-disable-free"),
    # -O2 without its passes: -O0 would mark every function `noinline`.
    *("-O2", "-disable-llvm-passes", "-disable-llvm-verifier", "-disable-lifetime-markers"),
    # Real kernels pass unset values, pun types and let pointers stray.
    *("-no-enable-noundef-analysis", "-relaxed-aliasing", "-fwrapv-pointer"),
    "-ffreestanding",  # so that `main` is a name like any other
    # No target has a wider float than `double`, or the C library's routines for complex products and quotients.
    *("-mlong-double-64", "-complex-range=improved"),
    *("-cl-kernel-arg-info", "-nostdsysteminc", "-nobuiltininc"),
    *("-ferror-limit", "50", "-fbracket-depth", str(MAX_NESTING), "-Wno-unknown-warning-option"),
)
# The compilers that most kernels were written for only warn of these.
_LENIENCE = tuple(f"-Wno-error={name}" for name in ("incompatible-pointer-types", "int-conversion", "implicit-int"))
_TO_BITCODE = ("-emit-llvm-bc", "-debug-info-kind=line-tables-only")
_STRING_TABLE = 23  # the number of the block that ends a file of bitcode
_LATER_VERSION = 300
_OPTIONS_NAME = "<options>"
_ERROR = re.compile(r"^(\S.*:\d+:\d+: )(?:fatal )?error: (.*)", re.MULTILINE)
_INCLUDED = re.compile(rb"^\.+ (.*)\n", re.MULTILINE)
_DEFINED = re.compile(r"-D((?:M|FLT|DBL|HALF|CLK|cl|as)_\w+)")
_ESCAPE = re.compile(rb"\\(.)")
_ZEROED_EVENTS = re.compile(rb"\bevent_t\b[^;{}]{1,200}\]\s*=\s*\{")
# A clash with what pipes and device-side enqueue reserve. Few programs need the pattern, so it is compiled on use.
_RESERVED = (
    r"(redefinition|builtin function|expanded from macro) .*\b((queue|clk_event|reserve_id|ndrange)_t|\w+_pipe"
    r"|enqueue_kernel|kernel_enqueue_flags_t|clk_profiling_info|CL_(COMPLETE|RUNNING|SUBMITTED|QUEUED)|CLK_\w+)'"
)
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
    is_from_source: bool = True


def line_directive(path: str, line: int = 1) -> bytes:
    """Gives the text that follows it a file's name."""
    return b'#line %d "%s"\n' % (line, b"".join(b"\\%03o" % byte for byte in os.fsencode(path)))


def refuse_non_source(source: bytes, name: str) -> None:
    """A compiler would complain of such a file's bytes, and not say what it is."""
    for starts, reason in _NOT_SOURCE.items():
        if source.startswith(starts):
            raise BuildError(f"{name}: error: {reason}")


class _Attempt(NamedTuple):
    status: int
    output: bytes
    log: str
    sources: dict[str, bytes]


class _Compilation:
    """One source on its way through clang, which may take several runs."""

    def __init__(self, source: bytes, name: str, options: Options, embedded: EmbeddedHeaders) -> None:
        if len(source) > MAX_SOURCE_BYTES:
            raise BuildError(f"error: the source has {len(source)} bytes; the limit is {MAX_SOURCE_BYTES}")
        refuse_non_source(source, name)
        self.source, self.name, self.options, self.embedded = source, name, options, embedded
        self.includes = Includes(options.include_folders)
        self.is_lenient = "-Werror" not in options.clang
        self.frees_names = False
        self.adapted_headers = set[str]()

    def compile(self, action: Sequence[str]) -> _Attempt:
        """Raises BuildError."""
        attempt = self._as_version(self.options.version, action)
        if attempt.status and self.is_lenient and not self.options.names_version:
            # PoCL compiles as 3.0 unless it is told otherwise, and kernels that were written there rely on that.
            later = self._as_version(_LATER_VERSION, action)
            if len(_ERROR.findall(later.log)) < len(_ERROR.findall(attempt.log)):
                attempt = later._replace(log=later.log + self._version_warning(attempt.log))
        if attempt.status:
            raise BuildError(attempt.log or f"error: clang {toolchain.describe_end(attempt.status)}")
        return attempt

    def _version_warning(self, log: str) -> str:
        error = _ERROR.search(log)
        if error is None or "-w" in self.options.clang:
            return ""
        return f"{error[1]}warning: compiled as with -cl-std=CL3.0, since OpenCL C 1.2 has an error here: {error[2]}\n"

    def _as_version(self, version: int, action: Sequence[str]) -> _Attempt:
        """A program that was written for devices without pipes may have its own `queue_t` or `read_pipe`."""
        attempt = self._with_builtins(version, action)
        if (
            attempt.status
            and version >= 200
            and self.options.device == DeviceKind.CPU
            and re.search(_RESERVED, attempt.log)
        ):
            self.frees_names = True
            if not (other := self._with_builtins(version, action)).status:
                return other
            self.frees_names = False
        return attempt

    def _with_builtins(self, version: int, action: Sequence[str]) -> _Attempt:
        written = [self.source, *map(os.fsencode, self.options.clang)]
        declarations = overloads.ATOMICS if self.options.forced_includes else overloads.atomics_for(written)
        attempt = self._with_declarations(version, action, declarations)
        if attempt.status and overloads.lacks_extensions(attempt.log):
            declarations = [*declarations, *overloads.extension_functions()]
            attempt = self._with_declarations(version, action, declarations)
        if self.options.is_cxx or any(b"overloadable" in text for text in self.texts(attempt)):
            printed = self._run(version, ["-ast-print"], ()).output.decode(errors="replace")
            if hidden := overloads.hidden_builtins(printed, partial(_ask, version), self.options.is_cxx):
                return self._with_declarations(version, action, [*declarations, *hidden])
        return attempt

    def texts(self, attempt: _Attempt) -> list[bytes]:
        """All that the user wrote."""
        return [*attempt.sources.values(), *map(os.fsencode, self.options.clang)]

    def _with_declarations(self, version: int, action: Sequence[str], declarations: Sequence[str]) -> _Attempt:
        while True:
            attempt = self._run(version, action, declarations)
            if attempt.status and self._adapt_headers(attempt):
                continue
            kept = overloads.without_conflicts(declarations, attempt.log)
            if not attempt.status or len(kept) == len(declarations):
                return attempt
            declarations = kept

    def _adapted(self, text: bytes) -> bytes:
        return ptx_outputs.with_registers_allowed(text) if self.options.device == DeviceKind.CUDA else text

    def _adapt_headers(self, attempt: _Attempt) -> bool:
        """Returns whether another run would see any change."""
        count = len(self.adapted_headers)
        for path, text in attempt.sources.items() if ptx_outputs.REFUSAL in attempt.log else ():
            if path not in (self.name, *self.adapted_headers) and (adapted := self._adapted(text)) != text:
                self.embedded.replace(path, adapted)
                self.adapted_headers.add(path)
        return len(self.adapted_headers) > count

    def command(self, version: int, action: Sequence[str]) -> list[str]:
        options = self.options
        return [
            *_ARGUMENTS,
            *prelude_arguments(version, options.device, options.is_cxx, self.frees_names),
            *(_LENIENCE if self.is_lenient else ()),
            *action,
            *self.embedded.arguments,
            *(argument for folder in options.include_folders for argument in ("-I", _as_argument(folder))),
            # A macro of the user's replaces a predefined one, such as M_PI, without a warning.
            *(f"-U{match[1]}" for word in options.clang if (match := _DEFINED.match(word))),
            *(os.fsdecode(self._adapted(os.fsencode(word))) for word in options.clang),
            *("-H", "-fshow-skipped-includes", "-o", "-", "-"),
        ]

    def _run(self, version: int, action: Sequence[str], declarations: Sequence[str]) -> _Attempt:
        text = b"".join(
            (
                line_directive(overloads.FILE_NAME),
                "".join(f"{declaration}\n" for declaration in declarations).encode(),
                line_directive(_OPTIONS_NAME),
                *(b'#include "%s"\n' % os.fsencode(path) for path in self.options.forced_includes),
                line_directive(self.name),
                self._adapted(self.source).removesuffix(b"\n"),
                b"\n",  # on a last line without one, clang takes quadratic time to find columns
            )
        )
        command = self.command(version, action)
        status, output, errors = toolchain.run(command, text, self.embedded.descriptors, _is_done)
        log = _INCLUDED.sub(b"", errors)[:MAX_LOG_BYTES].decode(errors="replace")
        if status < 0:
            raise BuildError(_crash_log(log.partition("PLEASE submit a bug report")[0], status, self.source, self.name))
        sources = {self.name: self.source}
        for spelled in dict.fromkeys(_INCLUDED.findall(errors)):
            path = os.fsdecode(_ESCAPE.sub(rb"\1", spelled))
            header = self.embedded.text_of(path)
            sources[path] = self.includes.read(path) if header is None else header
        return _Attempt(status, output, log, sources)


def _is_done(output: bytearray, errors: bytes) -> bool:
    """Clang writes bitcode only if there is no error. After that it only counts its warnings, if there are any."""
    if not output.startswith(BITCODE_MAGICS[0]):
        return False
    at, block = len(BITCODE_MAGICS[0]), 0
    while at + 8 <= len(output):
        head, words = struct.unpack_from("<II", output, at)
        at, block = at + 8 + 4 * words, head >> 2 & 0xFF
    return at == len(output) and block == _STRING_TABLE and not _INCLUDED.sub(b"", errors)


def _ask(version: int, text: bytes, arguments: Sequence[str]) -> tuple[str, str]:
    quiet = ("-fsyntax-only", "-ferror-limit", "0", "-fno-caret-diagnostics")
    outcome = toolchain.run([*_ARGUMENTS, *prelude_arguments(version), *quiet, *arguments, "-"], text)
    return outcome.output.decode(), outcome.errors.decode()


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
    source: bytes,
    options: Options,
    headers: Mapping[str, bytes] | None = None,
    name: str = SOURCE_NAME,
    for_linking: bool = False,
    with_variables: bool = False,
    reads_disk: bool = True,
) -> Translation:
    """Compiles one source, which may include `headers` by their names. Raises BuildError."""
    source = source.removeprefix(codecs.BOM_UTF8).rstrip(b"\0")
    action = [*_TO_BITCODE]
    if with_variables:
        action += ["-debug-info-kind=standalone", "-dwarf-version=4"]
    if for_linking:
        action.append("-femit-all-decls")  # another unit may call an `extern inline` function that this one does not
    with EmbeddedHeaders(headers or {}, reads_disk) as embedded:
        compilation = _Compilation(source, name, options, embedded)
        made = compilation.compile(action)
    return Translation(made.output, made.sources, made.log, compilation.includes.dependencies(compilation.texts(made)))


def expect(options: Options) -> None:
    """Has `toolchain.stand_by` start the clang that a build with these options needs."""
    toolchain.expect(_Compilation(b"", SOURCE_NAME, options, EmbeddedHeaders({})).command(options.version, _TO_BITCODE))


def compile_to_text(source: str | bytes, options: str | Sequence[str] = "", name: str = SOURCE_NAME) -> str:
    """LLVM text as clang makes it, without line tables. Raises BuildError."""
    data = source.encode() if isinstance(source, str) else source
    return _Compilation(data, name, parse_options(options), EmbeddedHeaders({})).compile(["-emit-llvm"]).output.decode()
