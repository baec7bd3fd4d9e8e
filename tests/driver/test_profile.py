import json
import re
import signal
import subprocess
import sys
from itertools import pairwise

import pytest

from cruller.opencl.timeline import SpanKind
from cruller.profiler.spans import Span
from cruller.profiler.summary import Summary
from cruller.profiler.trace import trace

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


def summarize(spans, elapsed):
    return str(Summary(spans, elapsed))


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


def test_a_sycl_kernel_has_its_cxx_name(script):
    work = """
    (kernel,) = run.build("kernel void _ZTSN4grid4blurIfEE(void) {}").all_kernels()
    kernel(queue, (4,), None).wait()
    """
    assert count_of("grid::blur<float>", script(work, (*PROFILE, "--")).stderr) == 1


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
        "",
        "Time lost: at most 3.00 ms  waiting for code  in slower code       lost there",
        "  a?[2J                                 0 ns         3.00 ms  at most 3.00 ms",
        "  cheap                                 0 ns          999 ns   at most 999 ns",
        "  all 2 kernels                         0 ns         3.00 ms  at most 3.00 ms",
    ]


def losses(*spans):
    """The cells of the summary's table of losses, by the label of their row."""
    rows = [re.split(r"  +", line.strip()) for line in summarize(spans, 1).partition("\n\nTime lost: ")[2].splitlines()]
    return rows[0][0], {label: cells for label, *cells in rows[1:]}


def wait(name, start, duration):
    return Span(SpanKind.WAIT, name, 1, 2, False, start, duration, (), 0)


def launch(kind, duration, items, *slow):
    return Span(kind, "k", 1, 1, True, 0, duration, (items,), 0, *slow)


def test_waits_that_overlap_count_once():
    total, rows = losses(wait("a", 100, 50), wait("a", 120, 10), wait("b", 140, 30), wait("b", 200, 5))
    assert total == "75 ns"
    assert {label: cells[0] for label, cells in rows.items()} == {"a": "50 ns", "b": "35 ns", "all 2 kernels": "75 ns"}


def test_slower_code_loses_what_hot_code_would_not_have_needed():
    changes_over = launch(SpanKind.KERNEL, 300 + 500 + 2 * 60, 100, 300, 500, 40)
    assert losses(changes_over, wait("k", 0, 300)) == ("about 720 ns", {"k": ["300 ns", "500 ns", "about 420 ns"]})
    assert re.search(r"^  k +100% +1 +620 ns ", summarize([changes_over], 1), re.M)


def test_hot_launches_of_the_same_size_are_the_measure_if_there_are_any():
    hot = launch(SpanKind.HOT_KERNEL, 100, 10), launch(SpanKind.HOT_KERNEL, 100, 190)
    assert losses(*hot, launch(SpanKind.KERNEL, 600, 10, 0, 600, 10))[0] == "about 500 ns"
    assert losses(*hot, launch(SpanKind.KERNEL, 600, 20, 0, 600, 20))[0] == "about 580 ns"
    assert losses(*hot, launch(SpanKind.KERNEL, 50, 10))[0] == "about 0 ns"
    assert "Time lost" not in summarize(hot, 1)


def test_launches_that_were_queued_long_before_count_as_hot_if_they_start_in_hot_code(script, tmp_path):
    text = """
    import os
    os.dup2(log := os.memfd_create("log"), 2)
    (kernel,) = run.build("kernel void far(global int *p) { p[get_global_id(0)] += 1; }").all_kernels()
    buffer, go, held = cl.Buffer(context, 0, 1 << 20), cl.UserEvent(context), cl.CommandQueue(context)
    for _ in range(50):
        kernel(held, (1 << 18,), None, buffer, wait_for=[go])
    while b"hot variant ready" not in os.pread(log, 1 << 20, 0):
        kernel(queue, (1 << 18,), None, buffer).wait()
    kernel(queue, (1 << 18,), None, buffer).wait()
    go.set_status(0)
    held.finish()
    """
    settings = {"CRULLER_LOG": "1", "CRULLER_CACHE_DIR": str(tmp_path / "cache")}
    summary = script(text, (*PROFILE, "--trace", tmp_path / "trace.json", "--"), **settings).stderr
    assert re.search(r"Time lost: about .*\n  far +[\d.]+ .?s +[\d.]+ .?s +about ", summary)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    launches = [event["args"] for event in events if event["name"] == "far"]
    assert not launches[0]["specialised"] and launches[0]["in slower code, us"] > 0
    assert all(each["specialised"] for each in launches[-40:])


def test_commands_that_overlap_get_rows_of_their_own():
    events = json.loads(trace([span("a", 0, 10), span("b", 5, 20), span("c", 10, 5)], 0))["traceEvents"]
    assert {event["name"]: event["tid"] for event in events if event["ph"] == "X"} == {"a": 1, "b": 2, "c": 1}
    assert [event["args"]["name"] for event in events if event["ph"] == "M"] == ["queue 1"] * 2


def test_the_timeline_names_hot_variants_and_keeps_its_keys():
    spans = [Span(kind, "k", 1, 1, True, 0, 1, (1,), 0) for kind in (SpanKind.HOT_KERNEL, SpanKind.HOT_CODE)]
    details = {event["name"]: event["args"] for event in json.loads(trace(spans, 0))["traceEvents"]}
    assert details["k"] == {"global size": [1], "specialised": True}
    assert "hot variant of k" in details


def test_waits_have_rows_of_their_own_in_the_timeline():
    row, event = json.loads(trace([wait("k", 1000, 2000)], 0))["traceEvents"]
    assert row["args"] == {"name": "waits for code"}
    assert (event["name"], event["cat"], event["ts"], event["dur"]) == ("k waits for code", "wait", 1, 2)
