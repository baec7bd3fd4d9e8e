"""Build options. Only what is listed here reaches clang, so none can load a plugin or write a file."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cruller.frontend.errors import OptionError
from cruller.opencl.abi import DeviceKind

SOURCE_NAME = "<source>"  # of a program's text that came without a file
MAX_OPTION_BYTES = 100_000

_VERSIONS = {"CL1.0": 100, "CL1.1": 110, "CL1.2": 120, "CL2.0": 200, "CL3.0": 300, "CL3.1": 310}
# C++ for OpenCL, with the version of OpenCL C that each builds on.
_VERSIONS |= {"CLC++": 200, "CLC++1.0": 200, "CLC++2021": 300}
_RELAXED_MATH = {"-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations"}
_LINK_MATH = {*_RELAXED_MATH, "-cl-finite-math-only", "-cl-no-signed-zeros"}
_FOR_CLANG = {
    *_LINK_MATH,
    "-cl-single-precision-constant",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-uniform-work-group-size",
    "-ffp-contract=off",
    "-ffp-contract=on",
    "-w",
}
_WARNING = re.compile(r"-W[a-z#][\w#+=-]*")
# Permissions that need not be used, and other vendors' tuning flags.
_IGNORED = re.compile(
    r"""-cl-(denorms-are-zero|mad-enable|opt-disable|strict-aliasing|no-subgroup-ifp|no-signed-zeroes)
      | -cl-(nv|intel|amd|arm|qcom)-[\w=.-]+ | -(ze|qcom|nv)-[\w=.-]+
      | -O[0-5sz]? | -f(no-)?bin-\w+ | -f(no-)?(inline|strict-aliasing|unroll-loops) | -save-temps(=.*)?
      | -cl-no-stdinc | -legacy | -profiling | -g0 | -ffp-contract=fast | -W[fb],.* | -auto-prefetch-level=\d
      | -m(no-)?(cumode|wavefrontsize64) | --?maxrregcount=\d+ | -fno-builtin | -pedantic
      | -xcl(c\+\+)? | -std=(c|gnu)(99|11|17) | -fgnu89-inline | -cl-ext=[\w,+-]+""",
    re.VERBOSE,
)
# Ignored options whose value may be the next word, each with what joins the two.
_JOINED = {"-x": ""} | dict.fromkeys(
    ("-cl-nv-opt-level", "-cl-nv-arch", "-cl-nv-maxrregcount", "-maxrregcount", "--maxrregcount"), "="
)
_SYNONYMS = {"-ffast-math": "-cl-fast-relaxed-math"}
_WITH_VALUE = re.compile(r"(-[DUI]|-isystem|-include$|-s$)(.*)", re.DOTALL)
_MACRO = re.compile(r"[^\W\d]|\$")
# A single quote groups only at the start of a word or a folder: elsewhere it begins a character constant.
_WORD = re.compile(r"""(-I|)'([^']*)'(?!\S) | (?:\\["\s] | "(?:\\"|[^"])*+" | [^\s"])++ | (")""", re.VERBOSE | re.ASCII)
_QUOTING = re.compile(r"""\\(["\s])|\"""")


class Options(NamedTuple):
    version: int = 120  # of OpenCL C
    clang: tuple[str, ...] = ()  # macros, warnings and maths, in the user's order
    include_folders: tuple[str, ...] = ()
    forced_includes: tuple[str, ...] = ()
    debug: bool = False
    relaxed_math: bool = False
    argument_info: bool = False
    create_library: bool = False
    names_version: bool = False
    is_cxx: bool = False
    device: DeviceKind = DeviceKind.CPU

    def for_clang(self) -> list[str]:
        """Words for all that changes what clang makes of a source."""
        languages = (
            name for name, version in _VERSIONS.items() if (version, "++" in name) == (self.version, self.is_cxx)
        )
        words = [f"-cl-std={next(languages)}"] * self.names_version + list(self.clang)
        words += [word for folder in self.include_folders for word in ("-I", folder)]
        return words + [word for path in self.forced_includes for word in ("-include", path)]


def split_words(text: str) -> list[str]:
    """Splits at white space. Double quotes group, and a backslash protects a double quote or a space."""
    if len(text) > MAX_OPTION_BYTES:
        raise OptionError(f"error: the options are longer than the limit of {MAX_OPTION_BYTES} bytes")
    words = []
    for match in _WORD.finditer(text):
        if match[3]:
            raise OptionError(f"error: a quotation mark is not closed in the options: {text[match.start() :][:60]}")
        words.append(match[1] + match[2] if match[2] is not None else _QUOTING.sub(r"\1", match[0]))
    return words


def parse_options(text: str | Sequence[str]) -> Options:
    """Reads the options of clBuildProgram or clCompileProgram, as one string or as words."""
    words = split_words(text) if isinstance(text, str) else text
    version, is_cxx, clang = Options().version, False, []
    paths: dict[str, list[str]] = {"-I": [], "-include": [], "-s": []}
    flags = set()
    remaining = iter(words)
    for word in remaining:
        word = word + _JOINED[word] + _value_of(word, remaining) if word in _JOINED else _SYNONYMS.get(word, word)
        if match := _WITH_VALUE.fullmatch(word):
            option, value = match[1], match[2] or _value_of(match[1], remaining)
            if option not in ("-D", "-U"):
                paths[option.replace("-isystem", "-I")].append(value)
            elif _MACRO.match(value):
                clang.append(option + value)
            else:
                raise OptionError(f"error: '{option} {value}' does not start with a macro's name")
        elif word.startswith("-cl-std="):
            if (name := word.removeprefix("-cl-std=").upper()) not in _VERSIONS:
                raise OptionError(f"error: unknown language version in '{word}': use one of {', '.join(_VERSIONS)}")
            version, is_cxx = _VERSIONS[name], "++" in name
            flags.add("-cl-std")
        elif word in _FOR_CLANG or _WARNING.fullmatch(word):
            clang.append(word)
        elif word in ("-g", "-g1", "-g2", "-g3", "-gline-tables-only"):
            flags.add("-g")
        elif word == "-cl-kernel-arg-info":
            flags.add(word)
        elif word and not _IGNORED.fullmatch(word):
            raise OptionError(f"error: unknown build option '{word}'")
    return Options(
        version,
        tuple(clang),
        include_folders=tuple(filter(None, paths["-I"])),
        forced_includes=tuple(paths["-include"]),
        debug="-g" in flags,
        relaxed_math=not _RELAXED_MATH.isdisjoint(clang),
        argument_info="-cl-kernel-arg-info" in flags,
        names_version="-cl-std" in flags,
        is_cxx=is_cxx,
    )


def _value_of(option: str, remaining: Iterator[str]) -> str:
    value = next(remaining, None)
    if value is None:
        raise OptionError(f"error: the option '{option}' needs a value")
    return value


def parse_link_options(text: str) -> Options:
    """Reads the options of clLinkProgram. Clients often repeat their compile options there, which does no harm."""
    words = split_words(text)
    library_words = {"-create-library", "-enable-link-options"}.intersection(words)
    if library_words == {"-enable-link-options"}:
        raise OptionError("error: '-enable-link-options' needs '-create-library'")
    options = parse_options([word for word in words if word not in library_words])
    return options._replace(create_library=bool(library_words))
