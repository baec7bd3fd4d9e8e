"""Each kernel under cases/ gives the findings that stand beside its lines, and no others."""

import os
import re
import sys
from pathlib import Path

import pytest
from check_hosts import check

pytestmark = pytest.mark.cpu_only
HERE = Path(__file__).parent
CASES = sorted(HERE.glob("cases/*.cl"))
SETTINGS = {
    "general": {"CRULLER_SPECIALIZE": "never"},
    "width1": {"CRULLER_SPECIALIZE": "never", "CRULLER_VECTOR_WIDTH": "1"},
    "hot": {"CRULLER_SPECIALIZE": "always"},
}
KINDS_OF = {"bounds": "out-of-bounds null-pointer misaligned access-mode", "race": "race", "unset": "uninitialized"}


def expected_in(path):
    lines = enumerate(path.read_text().splitlines(), 1)
    return {(number, kind) for number, line in lines for kind in line.partition("// expect:")[2].split()}


def found_in(path, setting, *options):
    checked = check([sys.executable, HERE / "case_host.py", path], *options, env=os.environ | SETTINGS[setting])
    assert (checked.output, checked.status) == ("", int(bool(checked.errors))), checked.report
    places = [(place, each["kind"]) for each in checked.errors for place in (each, each["other"]) if place]
    return {(place["line"], kind) for place, kind in places}, checked.report


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
@pytest.mark.parametrize(
    "setting", ["general", *(pytest.param(name, marks=pytest.mark.long) for name in ("width1", "hot"))]
)
def test_findings_are_those_expected(path, setting):
    found, report = found_in(path, setting)
    assert found == expected_in(path), report


@pytest.mark.long
@pytest.mark.parametrize(("name", "checks"), [("bounds", "bounds"), ("race", "race"), ("unset", "uninitialized")])
def test_a_check_works_alone(name, checks):
    for path in (path for path in CASES if re.match(name, path.stem)):
        found, report = found_in(path, "general", "--checks", checks)
        assert found == {each for each in expected_in(path) if each[1] in KINDS_OF[name].split()}, report
