"""What `cruller check` says of the run itself: how much it checked, and how the program ended."""

import os
import pty
import select
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from check_hosts import PRELUDE, PRELUDE_LINES, check, check_script

pytestmark = pytest.mark.cpu_only
NOTHING = "no kernel was checked: none was launched on Cruller"
INCOMPLETE = "the check is incomplete, and had found nothing"
CLEAN = 'build("kernel void k(global int *p) { *p = 1; }").k(queue, (1,), None, ints(1)).wait()\n'
# The kernel has a finding if `at` is 2. The script goes on once the kernel is known to run.
ENDLESS = """\
spin = build("kernel void spin(volatile global int *p, int at) {{ p[at] = 0; p[0] = 1; while (!p[1]); }}").spin
shared = np.zeros(2, np.int32); kept = cl.Buffer(context, flags.USE_HOST_PTR, hostbuf=shared)
spin(queue, (1,), None, kept, np.int32({at}))
while not shared[0]: os.sched_yield()
"""
STILL_RUNNING = f"kernel 'spin' was still running, launched at app.py:{PRELUDE_LINES + 3}"
# Python cannot act on a signal while it waits in the driver. A handler that does nothing makes that certain.
DEAF = """\
import signal
for number in (signal.SIGINT, signal.SIGTERM): signal.signal(number, lambda *_: None)
print(flush=True)
queue.finish()
"""
CHECK = [sys.executable, "-m", "cruller", "check", "--checks", "bounds", "--"]


def summary(report):
    return [line.removeprefix("cruller check: ") for line in report.splitlines() if line.startswith("cruller check: ")]


def test_a_run_without_launches_does_not_read_as_clean(tmp_path):
    for checked in (check(["true"]), check_script(tmp_path, "ints(4)")):
        assert (checked.status, summary(checked.report), checked.document["launches"]) == (0, [NOTHING], 0)


def test_the_launches_of_all_processes_are_counted(tmp_path):
    checked = check_script(tmp_path, f"{CLEAN}if not os.fork():\n    {CLEAN}    os._exit(0)\nos.wait()\n{CLEAN}")
    assert summary(checked.report)[0] == "3 launches checked"
    assert {"launches": 3, "signal": None, "running": []}.items() <= checked.document.items()


def test_a_clean_run(tmp_path):
    assert summary(check_script(tmp_path, CLEAN).report) == ["1 launch checked", "no findings"]


def test_a_crash_between_kernels(tmp_path):
    ending = "the program was ended by SIGABRT (Aborted), while no kernel was running"
    assert summary(check_script(tmp_path, CLEAN + "os.abort()").report) == [ending, "1 launch checked", INCOMPLETE]


def test_a_crash_names_the_signal_and_the_kernel(tmp_path):
    checked = check_script(tmp_path, ENDLESS.format(at=0) + "os.kill(os.getpid(), 11)")
    ending = "the program was ended by SIGSEGV (Segmentation fault)"
    assert summary(checked.report) == [ending, STILL_RUNNING, "1 launch checked", INCOMPLETE]
    assert (checked.status, checked.document["signal"]) == (128 + signal.SIGSEGV, "SIGSEGV")
    assert [each["kernel"] for each in checked.document["running"]] == ["spin"]


def test_a_kernel_that_traps(tmp_path):
    source = 'kernel void stop() { printf("last words"); __builtin_trap(); }'
    checked = check_script(tmp_path, f"build({source!r}).stop(queue, (1,), None).wait()")
    assert checked.document["signal"] in ("SIGILL", "SIGTRAP") and checked.output == "last words"
    assert f"kernel 'stop' was still running, launched at app.py:{PRELUDE_LINES + 1}" in summary(checked.report)


def test_an_exit_that_leaves_a_kernel_running(tmp_path):
    checked = check_script(tmp_path, ENDLESS.format(at=0) + "os._exit(0)", "--checks", "bounds")
    assert (checked.status, summary(checked.report)) == (0, [STILL_RUNNING, "1 launch checked", INCOMPLETE])


def start(folder, script, command, **options):
    Path(folder, "app.py").write_text(PRELUDE + textwrap.dedent(script))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=folder, **pipes, **options)


def with_default_interrupt():
    """A shell has its background jobs ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("shell", [[], ["sh", "-c", '"$@"; echo went on', "sh"]], ids=["direct", "child"])
def test_ctrl_c_ends_a_program_that_waits_for_an_endless_kernel(tmp_path, tool, shell):
    keyboard, terminal = pty.openpty()
    command = [tool("setsid"), "--ctty", *CHECK, *shell, sys.executable, "app.py"]
    checker = start(tmp_path, ENDLESS.format(at=2) + DEAF, command, stdin=terminal, preexec_fn=with_default_interrupt)
    checker.stdout.readline()
    os.write(keyboard, b"\x03")
    output, report = checker.communicate(timeout=120)  # the pipes close only when no process is left
    os.close(keyboard), os.close(terminal)
    assert (checker.returncode, output) == (128 + signal.SIGINT, "")
    ending = "the program was ended by SIGINT (Interrupt)"
    assert summary(report) == [ending, STILL_RUNNING, "1 launch checked", "1 error, 0 warnings"]
    assert "write of 4 bytes outside 'p'" in report


def test_so_does_a_request_to_terminate(tmp_path):
    checker = start(tmp_path, ENDLESS.format(at=0) + DEAF, [*CHECK, sys.executable, "app.py"])
    checker.stdout.readline()
    checker.terminate()
    report = checker.communicate(timeout=120)[1]
    assert checker.returncode == 128 + signal.SIGTERM and STILL_RUNNING in summary(report)


def test_repeated_requests_end_a_program_whose_launches_each_end(tmp_path):
    script = """
        import signal
        signal.signal(signal.SIGTERM, lambda *_: None)
        slow = build("kernel void slow(volatile global int *p) { for (int i = 0; i < 1 << 24; i++) *p = i; }").slow
        kept = ints(1); slow(queue, (1,), None, kept).wait()
        print(flush=True)
        while True: slow(queue, (1,), None, kept).wait()
    """
    checker = start(tmp_path, script, [*CHECK, sys.executable, "app.py"])
    checker.stdout.readline()
    while not select.select([checker.stderr], [], [], 1)[0]:  # until the report comes
        checker.terminate()
    report = checker.communicate(timeout=120)[1]
    assert (checker.returncode, summary(report)[-1]) == (128 + signal.SIGTERM, INCOMPLETE)


def test_a_program_that_handles_the_signal_goes_on(tmp_path):
    script = f"""
        import signal, time
        {CLEAN}
        signal.signal(signal.SIGTERM, lambda *_: None)
        print(flush=True)
        time.sleep(2)
        print("saved its work")
    """
    checker = start(tmp_path, script, [*CHECK, sys.executable, "app.py"])
    checker.stdout.readline()
    checker.terminate()
    output, report = checker.communicate(timeout=120)
    assert (checker.returncode, output, summary(report)[-1]) == (0, "saved its work\n", "no findings")


def test_the_pytest_plugin_says_when_it_checked_nothing(tmp_path):
    (tmp_path / "test_app.py").write_text("def test_nothing(): pass")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--cruller-check"]
    assert summary(subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stdout) == [NOTHING]
