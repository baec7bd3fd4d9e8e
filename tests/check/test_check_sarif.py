"""SARIF that GitHub takes: each result has a location, and each rule its descriptions."""

import json
import sys

import pytest
from check_hosts import PRELUDE, check

from cruller.checker.report.checks import KINDS
from cruller.checker.report.findings import FAILURE, Finding, Place
from cruller.checker.report.launches import Launches
from cruller.checker.report.sarif import as_sarif
from cruller.checker.report.summary import Run

pytestmark = pytest.mark.cpu_only


def sarif_run(findings, command=("python", "app.py"), launches=1, signal=None):
    return as_sarif(Run(findings, 0, Launches(launches, []), signal), command)["runs"][0]


def place_of(result):
    (location,) = result["locations"]
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def test_every_kind_has_a_rule_with_descriptions():
    kinds = [*KINDS, FAILURE]
    rules = sarif_run([Finding(kind, "text") for kind in kinds])["tool"]["driver"]["rules"]
    assert [rule["id"] for rule in rules] == kinds
    texts = [rule[key]["text"] for rule in rules for key in ("shortDescription", "fullDescription", "help")]
    assert all(texts) and len(set(texts)) == len(texts)


@pytest.mark.parametrize(
    ("file", "host", "place"),
    [
        ("my blur.cl", "main.py:7", ("my%20blur.cl", 3)),
        ("<source>", "main.py:7", ("main.py", 7)),
        ("<source>", "build/simulate+0x1a2b", ("build/simulate", 1)),
        ("<source>", "<stdin>:7", ("app.py", 1)),
        ("<SPIR-V word>", "", ("app.py", 1)),
        (None, "", ("app.py", 1)),
    ],
)
def test_a_result_lies_at_the_nearest_place_in_a_file(tmp_path, monkeypatch, file, host, place):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.py").touch()
    finding = Finding("race", "text", (Place(file, 3, 1, "k"),) if file else (), host)
    assert place_of(sarif_run([finding], (sys.executable, "x" * 5000, "app.py"))["results"][0]) == place


@pytest.mark.parametrize(
    ("launches", "signal", "is_successful", "levels"),
    [(1, None, True, ["note"]), (0, None, True, ["warning"]), (1, 11, False, ["error", "note"])],
)
def test_the_invocation_tells_how_the_run_went(launches, signal, is_successful, levels):
    (invocation,) = sarif_run([], launches=launches, signal=signal)["invocations"]
    assert invocation["executionSuccessful"] is is_successful
    assert [each["level"] for each in invocation["toolExecutionNotifications"]] == levels


def test_a_program_without_any_file(tmp_path):
    script = PRELUDE + 'build("kernel void k(global int *p) { p[1] = 1; }").k(queue, (1,), None, ints(1)).wait()'
    check(["sh", "-c", '"$0" -c "$1"', sys.executable, script], "--sarif", "out.sarif", cwd=tmp_path)
    results = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    assert [place_of(result) for result in results] == [("sh", 1)]
