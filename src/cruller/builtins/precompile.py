"""Compiles the OpenCL C sources for `library`, once for each kind of target. The package's build calls this."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from cruller import toolchain
from cruller.builtins.library import RUNTIME, edition
from cruller.builtins.traits import Traits
from cruller.frontend.prelude import prelude_arguments

_FOLDER = Path(__file__).parent
_GPU = Traits(has_fma=True, gpu=True, estimate_bits=22)
_VULKAN = (Traits(fma, estimate_bits=22, is_vulkan=True) for fma in (False, True))
# Of those that share an edition, the last one counts.
_TARGETS = (*_VULKAN, _GPU, *(Traits(fma, estimate_bits=bits) for fma, bits in product((False, True), (14, 11, 0))))
_OPTIONS = (
    *("clang", "-cc1", "-triple", "spir64-unknown-unknown", "-x", "cl", "-emit-llvm", "-O2", "-fno-unroll-loops"),
    *("-Wall", "-Werror", "-Wno-unused-function", "-discard-value-names", "-no-enable-noundef-analysis"),
    *("-relaxed-aliasing", "-cl-fp32-correctly-rounded-divide-sqrt", "-fno-builtin", "-nostdsysteminc"),
    *("-disable-lifetime-markers", "-fno-convergent-functions"),
)
_NAME = re.compile(r"^define internal [^@]*@(\w+)|^@([\w.]+) =", re.MULTILINE)


def _jobs() -> Iterator[tuple[str, list[Path], dict[str, int]]]:
    yield RUNTIME, sorted(_FOLDER.glob("*.cl")), {}
    editions = {edition(precision, traits): (precision, traits) for precision in (32, 64) for traits in _TARGETS}
    for name, (precision, traits) in editions.items():
        macros = {"PRECISION": precision, "HAS_FMA": traits.has_fma, "GPU": traits.gpu, "VULKAN": traits.is_vulkan}
        yield name, sorted(_FOLDER.glob("maths/*.cl")), macros | {"ESTIMATE_BITS": traits.estimate_bits}


def _compile(name: str, sources: list[Path], macros: dict[str, int]) -> str:
    options = [*_OPTIONS, *prelude_arguments(300), *(f"-DCRULLER_{macro}={value:d}" for macro, value in macros.items())]
    includes = "".join(f'#include "{source.name}"\n' for source in sources)
    outcome = toolchain.run([*options, "-I", str(sources[0].parent), "-o", "-", "-"], includes.encode())
    if outcome.status:
        raise toolchain.ToolError(outcome.errors.decode(errors="replace"))
    text = re.sub(
        r'\b(spir_func|fastcc|local_unnamed_addr|tail|nobuiltin) | "[-\w]+"(="\w*")?(?= )', "", outcome.output.decode()
    )
    # A program may have a function of any name that OpenCL C can spell.
    private = {function or variable for function, variable in _NAME.findall(text)}
    text = re.sub(r"@([\w.]+)", lambda use: f"@library.{name[:3]}.{use[1]}" if use[1] in private else use[0], text)
    return (
        re.sub(r"@__cruller_(\w+_estimate)", r"@cruller.\1", text)
        .replace("@__cruller_", "@library.")
        .replace("@libc_", "@")
    )


def precompile(folder: Path) -> list[Path]:
    """Leaves alone what is newer than all sources."""
    inputs = [Path(__file__), *_FOLDER.glob("*.cl"), *_FOLDER.glob("maths/*")]
    changed = max(path.stat().st_mtime for path in inputs)
    folder.mkdir(parents=True, exist_ok=True)
    outputs = []
    for name, sources, macros in _jobs():
        outputs.append(output := folder / f"{name}.ll")
        if not output.exists() or output.stat().st_mtime <= changed:
            fresh = output.with_suffix(".new")
            fresh.write_text(_compile(name, sources, macros))
            fresh.replace(output)
    return outputs
