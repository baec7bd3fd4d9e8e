"""What clang accepts and no target can run, as it shows in the text of a module."""

import re
from collections.abc import Iterator, Mapping

from cruller.opencl.mangling import demangle

# Those that every target has code for, or that only advise. `builtins/c_library.py` supplies the rest of the maths.
_INTRINSICS = re.compile(
    r"""llvm\.(
        abs | [su](min|max|cmp) | [su](add|sub|shl)\.sat | [su](add|sub|mul)\.with\.overflow
      | bitreverse | bswap | ctlz | cttz | ctpop | fsh[lr]
      | fabs | copysign | sqrt | fma | fmuladd | floor | ceil | trunc | rint | nearbyint | roundeven
      | (min|max)(num|imum|imumnum) | is\.fpclass | fpto[su]i\.sat
      | vector\.reduce\.(add|mul|and|or|xor|[su]m(in|ax)|fm(in|ax)(imum)?)
      | mem(cpy|move|set)(\.inline)? | ptrmask | prefetch | lifetime\.(start|end) | (debug)?trap | readcyclecounter
      | ((var|ptr)\.)?annotation
      | assume | expect(\.with\.probability)? | is\.constant | objectsize | allow\.runtime\.check
      | experimental\.noalias\.scope\.decl | invariant\.start
    )(\.(v?\d*[fip]\d+|sl_\w+))*""",
    re.VERBOSE,
)
# From here on, the patterns that few programs need are compiled on use.
_PIPES = r"__\w*_pipe(_\w+)?"
_DEVICE_ENQUEUE = (
    r"__(enqueue_kernel|get_kernel)_\w+|enqueue_marker|get_default_queue|ndrange_.D|capture_event_profiling_info"
    r"|(retain|release|create_user|is_valid)_event|set_user_event_status"
)
_FEATURES = {
    "pipes": _PIPES,
    "device-side enqueue": _DEVICE_ENQUEUE,
    "variadic functions": r"llvm\.va_.*",
    "a floating-point environment": r"llvm\.(experimental\.constrained\..*|[gs]et\.rounding)",
}
# For each: a word that finds it quickly, a pattern for its line, and the reason.
_CONSTRUCTS = [
    ("callbr ", r" callbr ", "'asm goto' is not supported"),
    ("blockaddress(", r"\bblockaddress\(", "the address of a label cannot be taken: use 'switch'"),
    ("alloca i8, i", r"= alloca i8, i\d", "'__builtin_alloca' is not supported: use an array of a fixed size"),
    ("va_arg ", r"= va_arg ", "variadic functions are not supported"),
    ("musttail ", r" musttail call ", "'musttail' is not supported"),
    ("fp128", r"(?<![\w%@.])fp128\b(?!:)", "floating-point numbers of 128 bits are not supported"),
    ("bfloat", r"(?<![\w%@.])bfloat\b(?!:)", "'__bf16' is not supported"),
    ("addrspace(", r"addrspace\((?![0-4]\))", "only OpenCL C's own address spaces are supported"),
]
# For each: a pattern for the module, one for the source, and the reason.
_DECLARATIONS = [
    (re.compile(in_module), in_source, reason)
    for in_module, in_source, reason in (
        (r"\nmodule asm ", rb"^(__)?asm(__)?\s*\(", "assembly outside functions is not supported"),
        (r"\n@\S+ = [a-z_ ]*\balias ", rb"(alias|weakref)(__)?\s*\(", "the attribute 'alias' is not supported"),
    )
]
_ASSEMBLY = (
    r'call (?P<result>.*) asm (?:[a-z]+ )*"(?!(?: |\\0[9AD])*")[^"]*", "(?P<constraints>[^"]*)"\((?P<given>.*)\)'
)
_REGISTER_BITS = {"h": 16, "r": 32, "f": 32, "l": 64, "d": 64}
_ATOMIC_WORDS = ("atomicrmw ", "cmpxchg ", " atomic ")
_NUMBER = r"i\d+|half|float|double"
_ATOMIC = (
    rf"(?: (?:load|store) atomic (?:volatile )?(?P<first>{_NUMBER})|= (?:atomicrmw|cmpxchg) .*, (?P<last>{_NUMBER}) )"
    r".*, align (?P<alignment>\d+)"
)
_FLOAT_BYTES = {"half": 2, "float": 4, "double": 8}
_MAX_ATOMIC_BYTES = 8


def is_portable_intrinsic(name: str) -> bool:
    return bool(_INTRINSICS.fullmatch(name))


def _plain_name(symbol: str) -> str:
    return overload.name if (overload := demangle(symbol)) else symbol


def is_device_enqueue(symbol: str) -> bool:
    has_hint = any(word in symbol for word in ("queue", "event", "get_kernel", "ndrange"))  # few need the pattern
    return has_hint and bool(re.fullmatch(_DEVICE_ENQUEUE, _plain_name(symbol)))


def is_of_pipes(symbol: str) -> bool:
    return "_pipe" in symbol and bool(re.fullmatch(_PIPES, symbol))


def needs_cpu(symbol: str) -> bool:
    """Of a builtin function."""
    return is_device_enqueue(symbol) or is_of_pipes(symbol)


def why_missing(name: str) -> str:
    """Of a function that neither the program nor Cruller defines."""
    for feature, pattern in _FEATURES.items():
        if re.fullmatch(pattern, name):
            return f"'{name}' needs {feature}, which this device does not offer"
    if name.startswith("llvm."):
        return f"this needs the intrinsic '{name}', which this device does not offer"
    return f"the function '{name}' is declared but never defined"


def unsupported_constructs(text: str, start: int, end: int, takes_ptx: bool) -> Iterator[tuple[int, str]]:
    """For each in a function's text: its offset, and the reason."""
    for word, pattern, reason in _CONSTRUCTS:
        if text.find(word, start, end) >= 0 and (match := re.compile(pattern).search(text, start, end)):
            yield match.start(), reason
    if text.find(" asm ", start, end) >= 0:
        yield from _unsupported_assembly(text, start, end, takes_ptx)
    if any(text.find(word, start, end) >= 0 for word in _ATOMIC_WORDS):
        yield from _unsupported_atomics(text, start, end)


def _unsupported_assembly(text: str, start: int, end: int, takes_ptx: bool) -> Iterator[tuple[int, str]]:
    for call in re.compile(_ASSEMBLY).finditer(text, start, end):
        if not takes_ptx:
            yield call.start(), "inline assembly is not supported on this device, unless it is empty"
            return
        given = re.sub(r"\((?:[^()]|\([^()]*\))*\)|(?<=>) <[^>]*>", "", call["given"])  # no comma is left in an operand
        operands = [*re.findall(r"[^{},]*[^{}, ]", call["result"].removesuffix("void")), *given.split(",")]
        constraints = [each.lstrip("=&*") for each in call["constraints"].split(",") if each[:1] not in "~"]
        constraints = [each[0] + each[1:].removesuffix("r") for each in constraints]  # see ptx_outputs.py
        for letter, operand in zip(constraints, operands, strict=False):
            if letter not in (*_REGISTER_BITS, "n", "i") and not letter.isdigit():
                yield call.start(), f"inline PTX has no constraint '{letter}': use h, r, l, f, d or n"
            elif (bits := _bits_of(operand)) > _REGISTER_BITS.get(letter, bits):
                yield call.start(), f"an operand of {bits} bits does not fit the constraint '{letter}'"


def _bits_of(operand: str) -> int:
    """Going by its type. A pointer counts as nothing, since one to `local` memory fits a narrow register."""
    number = re.search(rf"(?:<(\d+) x )?\b({_NUMBER})\b", operand.partition("%")[0])
    return int(number[1] or 1) * 8 * _bytes_of(number[2]) if number else 0


def _bytes_of(number_type: str) -> int:
    return _FLOAT_BYTES.get(number_type) or int(number_type[1:]) // 8


def _unsupported_atomics(text: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    for access in re.compile(_ATOMIC).finditer(text, start, end):
        size = _bytes_of(access["first"] or access["last"])
        if size > _MAX_ATOMIC_BYTES:
            yield access.start(), "atomic operations have at most 64 bits, and 'long long' has 128: use 'long'"
        elif int(access["alignment"]) < size:
            yield access.start(), f"an atomic operation on {size} bytes needs an address that is a multiple of {size}"


def unsupported_declarations(text: str, sources: Mapping[str, bytes]) -> Iterator[str]:
    """A message for each kind. Line tables do not cover them, so the place is where the source seems to have one."""
    for in_module, in_source, reason in _DECLARATIONS:
        if in_module.search(text):
            found = ((name, source, re.search(in_source, source, re.MULTILINE)) for name, source in sources.items())
            places = (f"{name}:{len(source[: at.end()].splitlines())}: " for name, source, at in found if at)
            yield f"{next(places, '')}error: {reason}"
