"""`cruller check` as its user sees it: reports, exit status, files and options."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from check_hosts import PRELUDE, PRELUDE_LINES, check, check_script

pytestmark = pytest.mark.cpu_only
SAMPLE = Path(__file__).with_name("version1.suppressions.toml")
OVERRUN = (
    'build("kernel void k(global int *p) { p[get_global_id(0) + 1] = 1; }").k(queue, (8,), None, ints(8)).wait()\n'
)
BLUR = '''
    blur = build("""float at(global const float *pixels, int i) {
    \treturn pixels[i + 1]; /* \\x1b[2J \\u202e */
    }
    kernel void blur(global float *out, global const float *pixels) {
        out[get_global_id(0) / 2] = at(pixels, get_global_id(1) * 640 + get_global_id(0));
    }""").blur
    pixels = buffer(np.arange(640 * 480, dtype=np.float32))
    for _ in range(3):
        blur(queue, (640, 480), None, ints(320), pixels).wait()
    try:
        cl.Buffer(context, flags.READ_WRITE, 0)
    except cl.Error:
        print("went on")
'''


def run_check(*words):
    return subprocess.run([sys.executable, "-m", "cruller", "check", *map(str, words)], capture_output=True, text=True)


def test_a_report_says_where_what_and_why(tmp_path):
    checked = check_script(tmp_path, BLUR, "--checks", "bounds,api", "--sarif", tmp_path / "out.sarif")
    assert (checked.status, checked.output) == (1, "went on\n")
    assert checked.report.splitlines() == [
        "<source>:2:9: error: read of 4 bytes outside 'pixels' [out-of-bounds]",
        "    2 |     return pixels[i + 1]; /* \\x1b[2J \\u202e */",
        "      |            ^",
        "   in 'at', called at <source>:5:33",
        "   in kernel 'blur', work-item (639, 479, 0), and 2 more launches; 3 times in all",
        f"   element 307200 of a buffer of 307200 floats, created at app.py:{PRELUDE_LINES - 1}",
        f"   launched at app.py:{PRELUDE_LINES + 9}",
        "",
        f"app.py:{PRELUDE_LINES + 11}: warning: clCreateBuffer gives CL_INVALID_BUFFER_SIZE [api-error]",
        f"   {checked.findings[1]['notes'][0]}",
        "",
        "cruller check: 3 launches checked",
        "cruller check: 1 error, 1 warning",
    ]
    wanted = {"kind": "out-of-bounds", "line": 2, "name": "pixels", "index": 307200, "work_item": [639, 479, 0]}
    assert wanted.items() <= checked.findings[0].items()
    assert checked.findings[1]["line"] is None
    results = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    assert [(each["ruleId"], each["level"]) for each in results] == [
        ("out-of-bounds", "error"),
        ("api-error", "warning"),
    ]
    place = {"artifactLocation": {"uri": "app.py"}, "region": {"startLine": PRELUDE_LINES + 9}}
    assert results[0]["locations"] == [{"physicalLocation": place}]


def test_a_million_faults_are_one_finding_and_are_skipped(tmp_path):
    script = """
        whole = ints(1 << 21)
        kernel = build("kernel void k(global int *p) { p[get_global_id(0)] = 7; }").k
        kernel(queue, (1000032,), None, whole.get_sub_region(0, 128))
        cl.enqueue_copy(queue, result := np.empty(1 << 21, np.int32), whole)
        print(result.sum())
    """
    checked = check_script(tmp_path, script)
    assert [(each["count"], each["work_item"]) for each in checked.findings] == [(1000000, [32, 0, 0])]
    assert checked.output == f"{32 * 7}\n"


def test_the_status_is_the_programs_own_without_errors(tmp_path):
    assert check(["sh", "-c", "exit 0"])[:2] == (0, [])
    assert check_script(tmp_path, OVERRUN + "sys.exit(7)", "--checks", "race")[:2] == (7, [])


def test_a_program_may_change_its_environment(tmp_path):
    script = f"del os.environ['CRULLER_CHECK'], os.environ['CRULLER_CHECK_JOURNAL']\n{OVERRUN}"
    assert check_script(tmp_path, script).kinds == ["out-of-bounds"]


def test_warnings_fail_only_a_strict_run(tmp_path):
    script = "kept = ints(25)\nos._exit(0)"
    lenient, strict = check_script(tmp_path, script), check_script(tmp_path, script, "--strict")
    assert (lenient.status, lenient.kinds, strict.status, strict.kinds) == (0, [], 1, ["leak"] * 3)
    assert [each["bytes"] for each in strict.findings] == [None, None, 100]


@pytest.mark.parametrize("end", ["os.abort()", "os.kill(os.getpid(), 9)"])
def test_findings_survive_the_program(tmp_path, end):
    checked = check_script(tmp_path, OVERRUN + end)
    assert [each["kind"] for each in checked.findings] == ["out-of-bounds"]
    assert checked.status in (128 + signal.SIGABRT, 128 + signal.SIGKILL)


def test_findings_survive_a_kill_in_mid_kernel(tmp_path):
    script = """
        kernel = build("kernel void k(volatile global int *p) { p[2] = 1; p[0] = 1; while (!p[1]); }").k
        shared = np.zeros(2, np.int32)
        kernel(queue, (1,), None, kept := cl.Buffer(context, flags.USE_HOST_PTR, hostbuf=shared))
        while not shared[0]:
            os.sched_yield()
        os.kill(os.getpid(), 9)
    """
    assert check_script(tmp_path, script).kinds == ["out-of-bounds"]


def test_children_and_their_parent_add_up(tmp_path):
    (tmp_path / "child.py").write_text(PRELUDE + OVERRUN)
    script = (
        f"{OVERRUN}if not os.fork():\n    {OVERRUN}    os._exit(0)\nos.wait()\nos.system(sys.executable + ' child.py')"
    )
    assert [(each["count"], each["launches"]) for each in check_script(tmp_path, script).errors] == [(3, 3)]


def test_lines_count_in_the_source_as_given(tmp_path):
    (tmp_path / "part.h").write_bytes(b"\r\nint part(global int *p) { return p[9]; } // \xe9t\xe9\r\n")
    script = r"""
        source = b'\xef\xbb\xbf#include "part.h"\r\n\r\nkernel void k(global int *p) {\r\np[8] = part(p);\r\n'
        program = cl._cl._Program(context, source + b'#line 70 "made.cl"\np[10] = 1; }')
        program._build(options=b"-I .")
        again = cl.Program(context, context.devices, program.get_info(cl.program_info.BINARIES)).build()
        again.k(queue, (1,), None, ints(8)).wait()
    """
    found = [(Path(each["file"]).name, each["line"], each["source"]) for each in check_script(tmp_path, script).errors]
    part = "int part(global int *p) { return p[9]; } // été"
    assert found == [("part.h", 2, part), ("<source>", 4, "p[8] = part(p);"), ("made.cl", 70, "p[10] = 1; }")]


def test_writes_of_one_value_race_on_request(tmp_path):
    script = 'build("kernel void k(global int *p) { *p = 1; }").k(queue, (64,), None, ints(1)).wait()'
    assert check_script(tmp_path, script).kinds == []
    assert check_script(tmp_path, script, "--same-value-races").kinds == ["race"]


def test_suppressions_leave_out_only_what_they_name(tmp_path):
    checked = check_script(tmp_path, BLUR + "    " + OVERRUN, "--suppressions", SAMPLE)
    assert [(each["kind"], each["kernel"]) for each in checked.findings] == [("out-of-bounds", "k")]
    assert checked.report.endswith("1 error, 0 warnings, 3 suppressed\n")


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("latin-1", "\r"), ("utf-16", "\n")])
def test_suppressions_are_read_however_they_were_saved(tmp_path, encoding, line_end):
    from cruller.checker.report.suppressions import read_suppressions

    (tmp_path / "saved").write_text(SAMPLE.read_text() + "# é\n", encoding, newline=line_end)
    assert read_suppressions(tmp_path / "saved") == read_suppressions(SAMPLE)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "must start with 'version = 1'"),
        ("version = 2", "has version 2"),
        ("version = 1\n[suppress]\nkind = 'race'", "each entry starts with [[suppress]]"),
        ("version = 1\n[[suppress]]\nkind = 'raec'", "entry 1 needs a 'kind'"),
        ("version = 1\n[[suppress]]\nkind = 'race'\nlien = 3", "has the key 'lien'"),
        ("version = 1\n[[suppress]]\nkind = 'race'\nline = '3'", "'line' must be a number"),
        ("version = 1\nkind: race", "line 2"),
        pytest.param("#" * (1 << 21), "more than 1048576 bytes", id="large"),
    ],
)
def test_faulty_suppressions_are_refused_before_the_run(tmp_path, text, complaint):
    (tmp_path / "bad.toml").write_text(text)
    done = run_check("--suppressions", tmp_path / "bad.toml", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (1, "")
    assert "bad.toml" in done.stderr and complaint in done.stderr


@pytest.mark.parametrize(
    ("words", "complaint"),
    [(["--checks", "bounds,raec"], "no check 'raec'"), (["--json", "/missing/out.json"], "/missing/out.json: No such")],
)
def test_faulty_options_are_refused_before_the_run(words, complaint):
    done = run_check(*words, "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (1, "") and complaint in done.stderr


@pytest.mark.parametrize("workers", ["0", pytest.param("2", marks=pytest.mark.long)])
def test_the_pytest_plugin_fails_the_test_that_is_at_fault(tmp_path, workers):
    tests = f"def test_before(): pass\ndef test_fault(): {OVERRUN}def test_after(): pass\ndef test_again(): {OVERRUN}"
    (tmp_path / "conftest.py").write_text("import pyopencl\npyopencl.get_platforms()\n")
    (tmp_path / "test_app.py").write_text(PRELUDE + tests.replace("ints(8)", "ints(32).get_sub_region(0, 32)"))
    command = [sys.executable, "-m", "pytest", "-p", "cruller.cli.pytest_plugin", "-p", "no:cacheprovider", "-q"]
    plain, checked = (
        subprocess.run([*command, "-n", workers, *flag], capture_output=True, text=True, cwd=tmp_path).stdout
        for flag in ([], ["--cruller-check"])
    )
    assert "4 passed" in plain and "cruller check" not in plain
    assert "cruller check: 2 launches checked" in checked
    assert "2 failed, 2 passed" in checked and "outside 'p' [out-of-bounds]" in checked
    assert "FAILED test_app.py::test_fault" in checked and "FAILED test_app.py::test_again" in checked
