"""Imports point one way, and the compiler never imports PyOpenCL."""

import ast
import subprocess
import sys
from importlib.util import find_spec, resolve_name
from itertools import permutations
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src"
LAYERS = [
    {"ir", "libllvm", "opencl", "pass_results", "records", "scratch", "toolchain"},
    {"kernel.inputs", "kernel.areas"},
    {"analysis", "frontend", "profiler", "service.binary", "service.messages"},
    {"passes"},
    {"builtins", "checker"},
    {"kernel", "debug"},
    {"targets"},
    {"opt"},
    {"service"},
    {"interface"},
    {"cli", "__main__", "__init__"},
]
TARGETS = ("cpu", "cuda", "vulkan")
LEVEL = {name: level for level, layer in enumerate(LAYERS) for name in layer}
PARTS = sorted(
    {path.relative_to(SOURCE / "cruller").parts[0].removesuffix(".py") for path in SOURCE.glob("cruller/**/*.py")}
)


def imports_of(part):
    """Each import in a part of the package, as a file and an absolute dotted name."""
    for path in [*SOURCE.glob(f"cruller/{part}/**/*.py"), *SOURCE.glob(f"cruller/{part}.py")]:
        package = ".".join(path.relative_to(SOURCE).parts[:-1])
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path, f"{module}.{alias.name}") for alias in node.names)


def level_of(name):
    """Of a dotted name: the most exact entry counts. None outside the package."""
    parts = [part for part in LEVEL if f"{name}.".startswith(f"cruller.{part}.")]
    return LEVEL[max(parts, key=len)] if parts else None


@pytest.mark.parametrize("part", [part for part in PARTS if part != "__init__"])
def test_a_part_imports_nothing_above_it(part):
    assert part in LEVEL, f"give {part} its place in LAYERS"
    for path, name in imports_of(part):
        own = level_of(".".join(path.relative_to(SOURCE).with_suffix("").parts))
        assert (level_of(name) or 0) <= own, f"{path}: {name}"


@pytest.mark.parametrize(("target", "other"), [*permutations(TARGETS, 2), *(("gpu", each) for each in TARGETS)])
def test_a_target_knows_nothing_of_the_other(target, other):
    assert [name for _, name in imports_of(f"targets/{target}") if name.startswith(f"cruller.targets.{other}")] == []


def test_the_checkers_two_halves_meet_only_in_what_they_share():
    halves = ("instrument", "report")
    shared = [path.stem for path in SOURCE.glob("cruller/checker/*.py")]
    for part in (*halves, *shared):
        others = tuple(f"cruller.checker.{half}." for half in halves if half != part)
        assert [
            f"{path}: {name}" for path, name in imports_of(f"checker/{part}") if f"{name}.".startswith(others)
        ] == []
    for half in halves:
        imported = {name.rpartition(".")[0] for _, name in imports_of(f"checker/{half}")}
        assert {f"cruller.checker.{part}" for part in shared if part != "__init__"} <= imported, "move it into its half"


@pytest.mark.parametrize("part", [part for part in PARTS if part not in ("cli", "interface")])
def test_the_compiler_does_not_import_its_client(part):
    assert [str(path) for path, name in imports_of(part) if name.split(".")[0] in ("pyopencl", "numpy")] == []


def modules_after(code):
    """In a Python that starts as the compiler's does."""
    folders = [str(SOURCE), str(Path(find_spec("llvmlite").origin).parents[1])]
    script = f"import sys; sys.path += {folders}\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-s", "-S", "-P", "-c", script], text=True).split())


@pytest.mark.parametrize("target", ["x86_64", "cuda", "vulkan"])
def test_the_compiler_starts_without_slow_imports(target):
    slow = {"dataclasses", "inspect", "llvmlite.binding", "hashlib", "pathlib", "json", "subprocess", "tempfile"}
    rare = {"cruller.opt", "cruller.interface", "cruller.checker", "cruller.frontend.spirv", "cruller.frontend.linkage"}
    loaded = modules_after(f"from cruller.service import start, supervisor; start.load_compiler({target!r})")
    assert "cruller.service.tasks" in loaded
    assert loaded & (slow | rare) == set()


def test_the_supervisor_can_start_clang_before_it_imports_the_compiler():
    assert modules_after("import cruller.service.supervisor") & {"cruller.ir", "cruller.passes"} == set()
