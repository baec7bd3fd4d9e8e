"""Each kernel under cases/ gives the findings that stand beside its lines, and no others.

Those marked `(source)` rest on what SPIR-V does not keep.
"""

import os
import re
import sys
from pathlib import Path

import pytest
from check_hosts import check
from harness.spirv import CLANG, TRANSLATOR, compile_spirv

pytestmark = pytest.mark.cpu_only
HERE = Path(__file__).parent
CASES = sorted(HERE.glob("cases/*.cl"))
SOURCE_ONLY = sorted(HERE.glob("cases/source_only/*.cl"))  # they use what the tests' clang lacks
SETTINGS = {
    "general": {"CRULLER_TIER": "general"},
    "width1": {"CRULLER_TIER": "general", "CRULLER_VECTOR_WIDTH": "1"},
    "quick": {"CRULLER_TIER": "quick"},
    "hot": {"CRULLER_SPECIALIZE": "always"},
}
KINDS_OF = {"bounds": "out-of-bounds null-pointer misaligned access-mode", "race": "race", "unset": "uninitialized"}


def expected_in(path, from_source=True):
    text = path.read_text().replace("(source)", "") if from_source else re.sub(r".*\(source\)", "", path.read_text())
    lines = enumerate(text.splitlines(), 1)
    return {(number, kind) for number, line in lines for kind in line.partition("// expect:")[2].split()}


def found_in(path, setting, *options):
    options += tuple(f"--checks=default,{name}" for name in re.findall(r"// checks: (\w+)", path.read_text()))
    checked = check([sys.executable, HERE / "case_host.py", path], *options, env=os.environ | SETTINGS[setting])
    assert (checked.output, checked.status) == ("", int(bool(checked.errors))), checked.report
    places = [
        (place, each["kind"]) for each in checked.errors for place in (each, each["other"], *each["also"]) if place
    ]
    return {(place["line"], kind) for place, kind in places}, checked.report


@pytest.mark.parametrize("path", CASES + SOURCE_ONLY, ids=lambda path: path.stem)
@pytest.mark.parametrize("setting", ["general", "quick", "hot", pytest.param("width1", marks=pytest.mark.long)])
def test_findings_are_those_expected(path, setting):
    found, report = found_in(path, setting)
    assert found == expected_in(path), report


@pytest.mark.long
@pytest.mark.parametrize(("name", "checks"), [("bounds", "bounds"), ("race", "race"), ("unset", "uninitialized")])
def test_a_check_works_alone(name, checks):
    for path in (path for path in CASES if re.match(name, path.stem)):
        found, report = found_in(path, "general", "--checks", checks)
        assert found == {each for each in expected_in(path) if each[1] in KINDS_OF[name].split()}, report


def as_spirv(path, folder, *options):
    """A copy of the case, beside its module."""
    copy, source = folder / path.name, path.read_text()
    copy.write_text(source)
    options = [*re.findall(r"// options: (.*)", source), *options]
    copy.with_suffix(".spv").write_bytes(compile_spirv(f'#line 1 "{copy}"\n{source}', *options))
    return copy


@pytest.mark.parametrize(
    "path", [pytest.param(path, marks=[pytest.mark.long] * (path.stem != "race"), id=path.stem) for path in CASES]
)
def test_spirv_gives_the_findings_of_its_source(tool, tmp_path, path):
    tool(CLANG), tool(TRANSLATOR)
    found, report = found_in(as_spirv(path, tmp_path, "-gline-tables-only"), "general")
    assert found == expected_in(path, from_source=False), report
    assert "// expect" in report and "<SPIR-V word>" not in report


def test_spirv_without_lines_is_placed_by_its_words(tool, tmp_path):
    tool(CLANG), tool(TRANSLATOR)
    (tmp_path / "k.cl").write_text("""kernel void k(global float4 *writeonly, global int *out) {
        writeonly[get_global_id(0)].y = 1;
        out[get_global_id(0) + 1] = 2;
    }""")
    (finding,) = check([sys.executable, HERE / "case_host.py", as_spirv(tmp_path / "k.cl", tmp_path)]).findings
    assert (finding["kind"], finding["file"], finding["calls"]) == ("out-of-bounds", "<SPIR-V word>", [])
    op_store, word = 62, (tmp_path / "k.spv").read_bytes()[4 * finding["line"] :]
    assert int.from_bytes(word[:2], "little") == op_store
