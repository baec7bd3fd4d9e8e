"""Other schedules run parts of real launches. Under CRULLER_TIER=trials they do so at once, whatever it costs."""

import re
import sys

import pytest
from test_stages import COUNT_VISITS

from cruller.opencl.protocol import ENTRY_SUFFIX

pytestmark = pytest.mark.cpu_only

# It launches until its log holds `wanted`, and checks each result.
HASHES = """
    import os
    log = os.memfd_create("log")
    os.dup2(2, 100); os.dup2(log, 2); sys.stderr = open(100, "w")
    program = run.build('''kernel void hash(global uint *p) {
        uint x = p[get_global_id(0)];
        for (int i = 0; i < 200; i++) x = x * x + 12345;
        p[get_global_id(0)] = x;
    }''')
    kernel, buffer = program.all_kernels()[0], cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 << 16)
    kernel.set_arg(0, buffer)
    right = start = np.arange(1 << 16, dtype=np.uint32)
    for _ in range(200): right = right * right + 12345
    def launch_until(is_done, most=100000):
        for _ in range(most):
            cl.enqueue_copy(queue, buffer, values := start.copy())
            cl.enqueue_nd_range_kernel(queue, kernel, values.shape, None)
            cl.enqueue_copy(queue, values, buffer)
            assert (values == right).all()
            if is_done(text := os.pread(log, 1 << 20, 0).decode()): break
        print(text)
"""


@pytest.fixture
def log_of(script, tmp_path):
    def run(text, tier="trials", prefix=(), **settings):
        settings |= {"CRULLER_LOG": "1", "CRULLER_CACHE_DIR": str(tmp_path / "cache"), "CRULLER_TIER": tier}
        result = script(HASHES + text, prefix, **settings)
        return result.stdout + result.stderr

    return run


def verdicts(log):
    return re.findall(r"trial: (.*?) (?:takes over|is no faster|is far slower|is not clearly faster),", log)


def rivals(log):
    return re.findall(r"rival ready \((.*)\)", log)


@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 34), marks=pytest.mark.long)], ids=str)
def test_launches_with_samples_cover_every_item_once(script, seeds):
    script(COUNT_VISITS + f"for seed in {seeds}: launch_at_random(seed, 6)", CRULLER_TIER="trials", CRULLER_THREADS="3")


def test_every_rival_is_timed_the_trials_end_and_a_later_run_has_their_results(log_of, tmp_path):
    # A verdict needs at most 96 pairs, and a launch gives several.
    settle = "    seen = []; launch_until(lambda log: seen.append(log) or (len(seen) > 400 and seen[-400] == log))"
    first = log_of(settle)
    assert {"the earlier code", "width=1", *rivals(first)} <= set(verdicts(first))
    winner = re.findall(r"trial: (.*) takes over", first)[-1:]

    profile = (sys.executable, "-m", "cruller", "profile", "--")
    second = log_of("    launch_until(lambda log: False, 200)", "", profile, CRULLER_SPECIALIZE="always")
    assert not verdicts(second) and "starting the compiler" not in second
    assert rivals(second) == [each for each in winner if not each.startswith("the ")]
    rows = second.partition("Schedules tried")[2]
    assert re.search(r"\d+ pairs  width=1\n", rows) and "(the first choice)" in rows and rows.count("in use") == 1

    off = log_of("    launch_until(lambda log: False, 200)", "", profile, CRULLER_TRIALS="off")
    assert not rivals(off) and "Schedules tried" not in off

    for entry in (tmp_path / "cache").glob(f"*{ENTRY_SUFFIX}"):
        if b"width=1\0\0\0" in (content := entry.read_bytes()) and not content.startswith(b"\x7fELF"):
            entry.write_bytes(content[:-40])
    assert "width=1" in verdicts(log_of("    launch_until(lambda log: 'trial: width=1' in log)"))


def test_by_default_a_kernel_that_runs_for_long_enough_gets_its_trials(log_of):
    assert "width=1" in verdicts(log_of("    launch_until(lambda log: 'trial: width=1' in log)", ""))


@pytest.mark.parametrize("settings", [{"CRULLER_TRIALS": "off"}, {"CRULLER_VECTOR_WIDTH": "4"}], ids=str)
def test_a_setting_turns_trials_off(log_of, settings):
    log = log_of("    launch_until(lambda log: False, 50)", **settings)
    assert "hot variant ready" in log and not rivals(log) and not verdicts(log)


def test_threads_that_share_a_kernel_s_trials_fork_and_release_it_meanwhile(script, tmp_path):
    text = """
    import os, threading
    source = "kernel void k(global uint *p) { p[get_global_id(0)] += 1; }"
    def count(kernel, size):
        own, values = cl.CommandQueue(context), np.zeros(size, np.uint32)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
        kernel.set_arg(0, buffer)
        for _ in range(60): cl.enqueue_nd_range_kernel(own, kernel, values.shape, None)
        cl.enqueue_copy(own, values, buffer)
        results.append((values == 60).all())
    results = []
    for _ in range(2):
        program = cl.Program(context, source).build()
        threads = [threading.Thread(target=count, args=(cl.Kernel(program, "k"), 100003)) for _ in range(3)]
        del program
        for thread in threads: thread.start()
        for thread in threads:
            os.waitpid(os.fork() or os._exit(0), 0)
            thread.join()
    assert results == [True] * 6
    """
    script(text, CRULLER_TIER="trials", CRULLER_CACHE_DIR=str(tmp_path / "cache"))
