"""Declarations of builtin functions that go before a source, one on each line.

Clang consults its table of builtins only for a name that nothing declares. So one more overload of `sqrt`, the
program's or ours, hides all the others unless they are declared too.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

FILE_NAME = "<builtins>"

# Gives what clang prints, and its messages, for a text and further arguments.
Ask = Callable[[bytes, Sequence[str]], tuple[str, str]]

_OVERLOADABLE = "__attribute__((overloadable))"
_ATOMIC_OPERANDS = {"inc": 0, "dec": 0, "cmpxchg": 2} | dict.fromkeys(
    ("add", "sub", "xchg", "min", "max", "and", "or", "xor"), 1
)
_INTEGERS = ("int", "unsigned int", "long", "unsigned long")
_NOT_FUNCTIONS = {"printf", "operator", "decltype", "static_assert", "sizeof", "alignas", "new", "delete", "void"}
_BITWISE = ("and", "or", "xor")
# Few programs need these patterns, so they are compiled on use.
_ATTRIBUTE = r"__attribute__\(\(\w+(\([^()]*\))?\)\)"
_FUNCTION_NAME = r"(\w+)\("
_UNDECLARED = r"undeclared identifier '(\w+)'"
_COMPLETION = r"(?m)^OVERLOAD: \[#(.*)#\]\w+\((.*)\)$"
_PLACEHOLDER = r"<#|#>"
# Clang prints a vector's attribute after the star of a pointer to it.
_VECTOR = r"(unsigned )?(char|short|int|long|half|float|double)\b([\w *]*)__attribute__\D+(\d+)\)\)\)"
_ATOMIC = r"_Atomic\((unsigned )?(\w+)\)"
_INNER_NAME = r"\b__(?=(size|ptrdiff)_t\b)"
_CONFLICT = re.compile(rf"^{FILE_NAME}:(\d+):\d+: (?:error: |note: previous )", re.MULTILINE)


def _declaration(result: str, name: str, parameters: str) -> str:
    """The parentheses keep a function-like macro of that name out."""
    return f"{_OVERLOADABLE} {result} ({name})({parameters or 'void'});"


def _atomics() -> Iterator[str]:
    for operation, count in _ATOMIC_OPERANDS.items():
        for type in (*_INTEGERS, "float") if operation == "xchg" else _INTEGERS:
            for space in ("__global", "__local"):
                yield _declaration(type, f"atomic_{operation}", f"volatile {space} {type} *" + f", {type}" * count)


# The specification has `atom_add` and its kin for 64 bits, but NVIDIA's compiler takes `atomic_add` too.
ATOMICS = tuple(_atomics())
# The name itself, or a way to come by it: another file, pasted tokens, a digraph or trigraph, a word split over lines.
_MAY_NAME_ATOMICS = re.compile(rb"atomic|include|import|##|%:|\?\?|[\w#%]\\")


def atomics_for(texts: Iterable[bytes]) -> Sequence[str]:
    """Empty if no text can name one: they are a fifth of clang's work on a small program."""
    return ATOMICS if any(map(_MAY_NAME_ATOMICS.search, texts)) else ()


def lacks_extensions(log: str) -> bool:
    """Whether clang has missed one of `extension_functions`."""
    return bool(re.search(r"undeclared \w+ '(intel_sub_group|work_group_(reduce|scan))_", log))


def extension_functions() -> Iterator[str]:
    """Those that clang's table does not have."""
    words = [scalar + lanes for scalar in ("float", "int", "uint") for lanes in ("", "2", "3", "4", "8", "16")]
    for type in (*words, "long", "ulong", "half", "double"):
        for kind, count in {"": 1, "_xor": 1, "_down": 2, "_up": 2}.items():
            yield _declaration(type, f"intel_sub_group_shuffle{kind}", f"{type}, " * count + "uint")
    for lanes in ("", "2", "4", "8"):
        type, read, write = f"uint{lanes}", *(f"intel_sub_group_block_{verb}{lanes}" for verb in ("read", "write"))
        yield _declaration(type, read, "const __global uint *")
        yield _declaration("void", write, f"__global uint *, {type}")
        for access in ("__read_only", "__read_write"):
            yield _declaration(type, read, f"{access} image2d_t, int2")
        for access in ("__write_only", "__read_write"):
            yield _declaration("void", write, f"{access} image2d_t, int2, {type}")
    operations = {"mul": (*_INTEGERS, "half", "float", "double")} | dict.fromkeys(_BITWISE, _INTEGERS)
    for operation, types in (operations | {f"logical_{name}": ("int",) for name in _BITWISE}).items():
        for form in ("reduce", "scan_inclusive", "scan_exclusive"):
            yield from (_declaration(type, f"work_group_{form}_{operation}", type) for type in types)


def hidden_builtins(printed_program: str, ask: Ask, is_cxx: bool = False) -> list[str]:
    """Every overload of each builtin that a program, as `-ast-print` gives it, overloads."""
    # In C++, every function outside classes and namespaces is an overload.
    heads = (line for line in printed_program.splitlines() if _OVERLOADABLE in line or (is_cxx and line[:1] != " "))
    lines = (re.sub(_ATTRIBUTE, "", line) for line in heads)
    names = {match[1] for line in lines if (match := re.search(_FUNCTION_NAME, line))}
    names -= {f"atomic_{operation}" for operation in _ATOMIC_OPERANDS}
    uses = "".join(f"(void){name};" for name in names - _NOT_FUNCTIONS)
    messages = ask(f"void __probe(void) {{ {uses} }}".encode(), ["-fno-spell-checking"])[1]
    return [
        each
        for name in sorted(names.difference(_NOT_FUNCTIONS, re.findall(_UNDECLARED, messages)))
        for each in _overloads(name, ask)
    ]


def _overloads(name: str, ask: Ask) -> Iterator[str]:
    """Clang lists them for an editor whose cursor stands in a call."""
    call = f"void __probe(void) {{ {name}("
    listing = ask(call.encode(), [f"-code-completion-at=-:1:{len(call) + 1}"])[0]
    for result, parameters in re.findall(_COMPLETION, listing):
        yield _declaration(_as_source(result), name, _as_source(parameters))


def _as_source(printed: str) -> str:
    plain = re.sub(_INNER_NAME, "", re.sub(_PLACEHOLDER, "", printed))
    plain = re.sub(_ATOMIC, lambda type: f"atomic_{'u' if type[1] else ''}{type[2]}", plain)
    return re.sub(_VECTOR, lambda type: f"{'u' if type[1] else ''}{type[2]}{type[4]}{type[3]}", plain)


def without_conflicts(declarations: Sequence[str], log: str) -> list[str]:
    """Those that clang's log does not set against the program's own, which come first."""
    conflicts = {int(line) for line in _CONFLICT.findall(log)}
    return [declaration for line, declaration in enumerate(declarations, 1) if line not in conflicts]
