import json
import re
import signal
import subprocess
import sys
from itertools import pairwise

import pytest

from cruller.opencl.timeline import SpanKind
from cruller.profile.spans import Span
from cruller.profile.summary import summarize
from cruller.profile.trace import trace

pytestmark = pytest.mark.cpu_only

PROFILE = (sys.executable, "-m", "cruller", "profile")
WORK = """
    values = np.zeros((25, 40), np.int32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    first, second = run.build("kernel void first(global int *p) { *p = 1; } kernel void second(void) {}").all_kernels()
    first.set_arg(0, buffer)
    def work(count):
        for _ in range(count):
            cl.enqueue_nd_range_kernel(queue, first, (1, 1), None)
        cl.enqueue_nd_range_kernel(queue, second, (7,), None)
        cl.enqueue_copy(queue, values, buffer)
"""


def count_of(name, summary):
    return int(re.search(rf"^  {name} +\d+% +([\d,]+) ", summary, re.M)[1].replace(",", ""))


def span(name, start, duration):
    return Span(SpanKind.KERNEL, name, 1, 1, True, start, duration, (1,), 0)


def test_every_launch_transfer_and_build_is_counted_and_traced(script, tmp_path):
    result = script(WORK + "    work(20_000); print('own')", (*PROFILE, "--trace", tmp_path / "trace.json", "--"))
    assert result.stdout == "own\n"
    assert [count_of(name, result.stderr) for name in ("first", "second", "read buffer")] == [20_000, 1, 1]
    assert re.search(r"copy at creation .* 4\.00 kB", result.stderr)

    events = [event for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if event["ph"] == "X"]
    by_name = {event["name"]: event for event in events}
    assert by_name.keys() >= {"build first", "code for first", "code for second", "copy at creation"}
    assert by_name["second"]["args"]["global size"] == [7]
    assert by_name["read buffer"]["args"] == {"bytes": 4000}
    launches = [event for event in events if event["name"] == "first"]
    assert len(launches) == 20_000
    assert all(0 < one["ts"] + one["dur"] <= two["ts"] + 1e-3 for one, two in pairwise(launches))


def test_children_are_included_and_a_kill_loses_nothing(script):
    text = """
    import os
    work(1)
    if not os.fork():
        work(10)
        os._exit(0)
    os.wait()
    work(100)
    os.kill(os.getpid(), 9)
    """
    assert count_of("first", script(WORK + text, (*PROFILE, "--"), status=128 + signal.SIGKILL).stderr) == 111


def test_a_program_without_opencl_keeps_its_status():
    result = subprocess.run([*PROFILE, "--", "sh", "-c", "exit 3"], capture_output=True, text=True)
    assert result.returncode == 3
    assert "gave Cruller no work" in result.stderr


def test_a_trace_that_cannot_be_written_is_refused_before_the_run(tmp_path):
    command = [*PROFILE, "--trace", tmp_path / "missing" / "trace.json", "--", "touch", tmp_path / "ran"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "cannot write" in result.stderr
    assert not (tmp_path / "ran").exists()


def test_the_summary_puts_the_costliest_first_and_shows_no_control_character():
    spans = [span("cheap", 0, 999), span("a\x1b[2J", 0, 999_600), span("a\x1b[2J", 0, 2_000_400)]
    assert summarize(spans, 12_340_000_000).splitlines() == [
        "The program ran for 12.3 s.",
        "",
        "Kernels: 3.00 ms  share  count    total     mean    least     most  hot",
        "  a?[2J            100%      2  3.00 ms  1.50 ms  1.00 ms  2.00 ms   0%",
        "  cheap              0%      1   999 ns   999 ns   999 ns   999 ns   0%",
    ]


def test_commands_that_overlap_get_rows_of_their_own():
    events = json.loads(trace([span("a", 0, 10), span("b", 5, 20), span("c", 10, 5)], 0))["traceEvents"]
    assert {event["name"]: event["tid"] for event in events if event["ph"] == "X"} == {"a": 1, "b": 2, "c": 1}
    assert [event["args"]["name"] for event in events if event["ph"] == "M"] == ["queue 1"] * 2


def test_the_timeline_names_hot_variants_and_keeps_its_keys():
    spans = [Span(kind, "k", 1, 1, True, 0, 1, (1,), 0) for kind in (SpanKind.HOT_KERNEL, SpanKind.HOT_CODE)]
    details = {event["name"]: event["args"] for event in json.loads(trace(spans, 0))["traceEvents"]}
    assert details["k"] == {"global size": [1], "specialised": True}
    assert "hot variant of k" in details
