"""The compiler finishes a host's hot variants after that has ended, and is in nobody's way meanwhile."""

import ctypes
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from harness.compilers import compiler_processes, eventually

from cruller.opencl.abi import CodeInfo, Variant
from cruller.opencl.protocol import ENTRY_SUFFIX, Status, Task
from cruller.service import supervisor
from cruller.service.cache import store_answer
from cruller.service.messages import Answer, Key, entry_results, number
from cruller.service.wishes import Wishes

pytestmark = pytest.mark.cpu_only

# A compiler that tells of wishes and of hot variants by files, and makes none of those until `go` is there.
WATCHED_COMPILER = """#!{python}
import runpy, sys, time
from pathlib import Path
from cruller.opencl.abi import Variant, VariantFlag
from cruller.opencl.protocol import Task
from cruller.service import supervisor, tasks, wishes

signs, answer, replace = Path({signs!r}), tasks.answer, wishes.Wishes.replace
vars(supervisor).update({constants!r})

def held_answer(key, *rest, **keywords):
    if key.task is Task.CODE and Variant.from_buffer_copy(key.inputs[2]).flags & VariantFlag.HOT:
        (signs / "held").touch()
        while not (signs / "go").exists():
            time.sleep(0.01)
    return answer(key, *rest, **keywords)

def noted_replace(self, *arguments):
    replace(self, *arguments)
    if self.variants():
        (signs / "wished").touch()

tasks.answer, wishes.Wishes.replace = held_answer, noted_replace
del sys.argv[: next(at for at, word in enumerate(sys.argv) if word.endswith("start.py"))]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
LAUNCH = """
program = run.build("kernel void k(global int *p) { p[get_global_id(0)] += 3; }")
def launch():
    assert (run(program, np.zeros(1 << 16, np.int32)) == 3).all()
launch()
"""
# On a busy machine, a process of the lowest priority may get next to nothing done.
UNHURRIED = {"LINGER_SECONDS": 600, "LINGER_NICENESS": 0, "LINGER_POLICY": os.SCHED_OTHER}


@pytest.fixture
def signs(tmp_path):
    (tmp_path / "signs").mkdir()
    yield tmp_path / "signs"
    (tmp_path / "signs/go").touch()


@pytest.fixture
def leave_compiler(host, signs):
    """Runs a short host to its end, and returns when its compiler is at work on the hot variant."""

    def leave(constants, prelude=""):
        python = signs / "python"
        python.write_text(WATCHED_COMPILER.format(python=sys.executable, signs=str(signs), constants=constants))
        python.chmod(0o755)
        code = f"{LAUNCH}while not os.path.exists({str(signs / 'wished')!r}): launch()"
        output = host(code, prelude=prelude, CRULLER_TIER=None, CRULLER_PYTHON=python)
        eventually((signs / "held").exists)
        return output

    return leave


def test_a_short_program_s_second_run_is_hot_and_starts_no_process(leave_compiler, signs, cache, start_host):
    leave_compiler(UNHURRIED)
    (signs / "go").touch()
    eventually(lambda: not compiler_processes(cache))
    second = start_host(LAUNCH, CRULLER_TIER=None, CRULLER_LOG="1")
    log = second.communicate()[1]
    assert second.returncode == 0 and "hot variant ready" in log
    assert "starting the compiler" not in log and "quick code ready" not in log


def test_it_ends_although_its_work_does_not(leave_compiler, cache):
    manual = (Path(__file__).parents[2] / "docs/reliability.md").read_text()
    assert f"at most {supervisor.LINGER_SECONDS} seconds" in manual
    leave_compiler(UNHURRIED | {"LINGER_SECONDS": 1})
    eventually(lambda: not compiler_processes(cache))


def test_it_never_brings_back_a_removed_cache(leave_compiler, signs, cache):
    leave_compiler(UNHURRIED)
    shutil.rmtree(cache)
    (signs / "go").touch()
    eventually(lambda: not compiler_processes(cache))
    assert not cache.exists()


def family_of(pid):
    """Without zombies, which hold nothing."""
    if "\nState:\tZ" in Path(f"/proc/{pid}/status").read_text():
        return []
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(member for child in children for member in family_of(int(child)))]


def test_it_has_the_lowest_priority_and_nothing_of_the_host_s(leave_compiler, cache, tmp_path):
    (work := tmp_path / "work").mkdir()
    prelude = f"""
import os
os.chdir({str(work)!r})
for descriptor in (*os.pipe(), os.open("file", os.O_CREAT), 0, 1, 2):
    os.set_inheritable(descriptor, True)
    print(os.readlink(f"/proc/self/fd/{{descriptor}}"))
"""
    hosts_own = {str(work), *leave_compiler({"LINGER_SECONDS": 600}, prelude).splitlines()}

    def is_out_of_the_way():
        with suppress(OSError):  # its idle processes are still being ended
            family = family_of(compiler_processes(cache)[0])
            links = [link for pid in family for link in (f"/proc/{pid}/cwd", *Path(f"/proc/{pid}/fd").iterdir())]
            priorities = {os.getpriority(os.PRIO_PROCESS, pid) for pid in family}
            return len(family) > 1 and priorities == {19} and hosts_own.isdisjoint(map(os.readlink, links))

    eventually(is_out_of_the_way)


@pytest.mark.parametrize("damaged", ["list", "variant"])
def test_it_restores_a_hot_variant_that_later_runs_cannot_find(leave_compiler, signs, cache, start_host, damaged):
    (signs / "go").touch()
    (signs / "held").touch()
    leave_compiler(UNHURRIED)
    eventually(lambda: not compiler_processes(cache))
    entries = {path: entry_results(path.read_bytes()) for path in cache.glob(f"*{ENTRY_SUFFIX}")}
    code_entries = [path for path in entries if path.read_bytes().startswith(b"\x7fELF")]
    lists = [path for path, results in entries.items() if results and len(results[0]) == ctypes.sizeof(Variant)]
    assert code_entries and lists
    for path in lists if damaged == "list" else code_entries:
        path.write_bytes(b"damaged")
    (signs / "wished").unlink()
    leave_compiler(UNHURRIED)
    eventually(lambda: not compiler_processes(cache))
    assert "hot variant ready" in start_host(LAUNCH, CRULLER_TIER=None, CRULLER_LOG="1").communicate()[1]


@pytest.mark.parametrize(("setting", "count"), [("", 1), ("off", 0)])
def test_it_makes_no_rivals_where_trials_are_off(tmp_path, monkeypatch, setting, count):
    monkeypatch.setenv("CRULLER_TRIALS", setting)
    key = Key(b"", "", {}, Task.CODE, [b"program", b"k", bytes(Variant()), b""])
    answer = Answer(Status.OK, results=[bytes(CodeInfo()), b"width=8\nwidth=1"], dependencies={})
    store_answer(str(tmp_path), bytes(key), answer)
    wishes = Wishes()
    wishes.replace(bytes(tmp_path), key._replace(inputs=key.inputs[:2]), b"binary", [number(1000), *key.inputs[2:]])
    assert len(wishes.variants()) == 1 and len(wishes.rivals()) == count
