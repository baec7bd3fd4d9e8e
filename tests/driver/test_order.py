"""The driver's files depend one way: by what they include, and by the symbols that their object files use."""

import re
import subprocess
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest
from harness.host_programs import ROOT, driver_build

DRIVER = ROOT / "driver"
TOP = "wire_up.c"
MAY_USE = {
    "core": set(),
    "api": {"core"},
    "check": {"core"},
    "debug": {"core"},
    "devices/cpu": {"core"},
    "devices/gpu": {"core"},
    "devices/cuda": {"core", "devices/gpu"},
    "devices/vulkan": {"core", "devices/gpu"},
    "stub": set(),
    TOP: {"core", "api", "check", "debug", "devices/cpu", "devices/cuda", "devices/vulkan"},
}
# A file uses only those of earlier rows.
CPU_ORDER = [
    {"pool", "running", "allocate", "local_size", "cached_library", "packed_library"},
    {"team", "crew", "library"},
    {"transfer", "run_groups"},
    {"course"},
    {"samples"},
    {"stages"},
    {"cpu"},
    {"cpu_platform"},
]


def name_of(path):
    return str(path.resolve().relative_to(DRIVER.resolve()))


def part_of(name):
    parts = [part for part in MAY_USE if Path(name).is_relative_to(part)]
    assert parts, f"give {name} its place in MAY_USE"
    return parts[0]


@pytest.fixture(scope="module")
def includes():
    """For each file, the driver's headers that it includes."""

    def included_by(path):
        for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE):
            if found := [folder / header for folder in (path.parent, DRIVER) if (folder / header).is_file()]:
                yield name_of(found[0]), "#include"

    return {name_of(path): set(included_by(path)) for path in DRIVER.rglob("*.[ch]")}


@pytest.fixture(scope="module")
def symbols(tool, tmp_path_factory):
    """For each source, the others that define what it uses, each with the symbol. No optimiser drops a use."""
    folder = tmp_path_factory.mktemp("objects")
    command = [tool("gcc"), *driver_build()["write_headers"](folder), "-w", "-O0", "-c", "-o", folder / "each.o"]
    definers, undefined = {}, {}
    for source in driver_build()["driver_sources"]():
        subprocess.run([*command, source], check=True)
        listing = subprocess.check_output([tool("nm"), "--extern-only", "--portability", folder / "each.o"], text=True)
        kinds = dict(line.split()[:2] for line in listing.splitlines())
        undefined[name_of(source)] = {symbol for symbol, kind in kinds.items() if kind in "Uvw"}
        definers |= dict.fromkeys(kinds.keys() - undefined[name_of(source)], name_of(source))
    return {name: {(definers[each], each) for each in used & definers.keys()} for name, used in undefined.items()}


@pytest.fixture(params=["includes", "symbols"])
def uses(request):
    return request.getfixturevalue(request.param)


def test_folders_depend_as_the_table_says(uses):
    found = {part: set() for part in MAY_USE}
    for name, used in uses.items():
        part = part_of(name)
        allowed = {part, *MAY_USE[part]}
        assert [f"{name} uses {other} ({how})" for other, how in used if part_of(other) not in allowed] == []
        found[part] |= {part_of(other) for other, _ in used} - {part}
    assert found == MAY_USE


def test_no_files_form_a_cycle(uses):
    try:
        TopologicalSorter({name: {other for other, _ in used} for name, used in uses.items()}).prepare()
    except CycleError as error:
        pytest.fail(" uses ".join(reversed(error.args[1])))


def test_the_cpu_device_s_files_have_an_order(symbols):
    level = {f"devices/cpu/{stem}.c": level for level, row in enumerate(CPU_ORDER) for stem in row}
    assert {name for name in symbols if part_of(name) == "devices/cpu"} == level.keys(), "keep CPU_ORDER complete"
    for name, own in level.items():
        assert [f"{name} uses {other} ({how})" for other, how in symbols[name] if level.get(other, -1) >= own] == []
