"""`cruller cache fill`"""

import json
import os
import re
import subprocess
import sys

import pytest

pytestmark = pytest.mark.cpu_only

PROGRAM = '''
import sys, numpy as np, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
add = cl.Program(queue.context, """kernel void add(global int *p, int n) { p[get_global_id(0)] += n; }""").build().add
size, rounds, status = map(int, sys.argv[1:])
values = np.zeros(size, np.int32)
buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
for n in [1, 2] * rounds:
    add(queue, values.shape, None, buffer, np.int32(n))
cl.enqueue_copy(queue, values, buffer)
print((values == 3 * rounds).all())
sys.exit(status)
'''
SIZE = 1 << 20


@pytest.fixture
def cruller(cache, tmp_path, monkeypatch):
    monkeypatch.delenv("CRULLER_TIER")

    def call(*words, **settings):
        command = [sys.executable, "-m", "cruller", *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)

    return call


def test_a_later_run_starts_no_process_and_is_hot_from_its_first_launch(cruller, cache, tmp_path):
    program = "--", sys.executable, "-c", PROGRAM
    filled = cruller("cache", "fill", *program, SIZE, 1, 3)
    assert (filled.returncode, filled.stdout) == (3, "True\n")
    assert re.fullmatch(rf"{cache}: (\d+) entries, .* MiB; this run added \1\n", filled.stderr)

    later = cruller("profile", "--trace", "trace.json", *program, SIZE, 1, 0, CRULLER_LOG="1")
    assert later.stdout == "True\n" and "starting the compiler" not in later.stderr
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["args"]["specialised"] for event in events if event["name"] == "add"] == [True, True]
    assert "Time lost" not in later.stderr

    # Whether a run lasts long enough to pay for more trials depends on the machine.
    longer = cruller("run", *program, SIZE, 5000, 0, CRULLER_LOG="1", CRULLER_TRIALS="off")
    assert longer.stdout == "True\n" and "starting the compiler" not in longer.stderr

    other_size = cruller("run", *program, 100, 1, 0, CRULLER_LOG="1")
    assert other_size.stdout == "True\n" and "warm variant ready" in other_size.stderr
    assert "quick code ready" not in other_size.stderr


@pytest.mark.parametrize(("folder", "reason"), [("open", "other users can write"), ("file/cache", "Not a directory")])
def test_a_cache_that_cannot_be_used_is_refused_before_the_run(cruller, tmp_path, folder, reason):
    (tmp_path / "file").touch()
    (tmp_path / "open").mkdir()
    (tmp_path / "open").chmod(0o777)
    refused = cruller("cache", "fill", "--", "touch", "ran", CRULLER_CACHE_DIR=folder)
    assert refused.returncode == 1 and "cannot fill the cache" in refused.stderr and reason in refused.stderr
    assert not (tmp_path / "ran").exists()


def test_a_relative_folder_is_the_same_wherever_the_program_goes(cruller, tmp_path):
    shown = cruller("cache", "fill", "--", "printenv", "CRULLER_CACHE_DIR", CRULLER_CACHE_DIR="here")
    assert shown.stdout == f"{tmp_path}/here\n" and "this run added 0" in shown.stderr


def test_it_needs_a_program_that_exists(cruller):
    assert "name the program" in cruller("cache", "fill").stderr
    assert cruller("cache", "fill", "--", "./missing").returncode == 127
