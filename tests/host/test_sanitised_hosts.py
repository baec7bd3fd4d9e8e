"""C host programs on the driver under the sanitisers and valgrind, with no suppression."""

import os
import re
import subprocess
import sys

import pytest
from harness.host_programs import HOST_SETTINGS, SCENARIOS, host_command

pytestmark = pytest.mark.cpu_only
PRINTED = "printed 1,2 0.5\n" * 2
long = pytest.mark.long


def counts(output):
    return [int(number) for number in re.findall(r"\d+", output.splitlines()[-1])]


@pytest.mark.parametrize("flavour", ["address", "thread"])
def test_every_object_and_command(host, flavour, empty_cache):
    assert host("scenarios", *SCENARIOS, *SCENARIOS, flavour=flavour, settings=empty_cache) == PRINTED * 2


@pytest.mark.parametrize("flavour", ["address", "thread"])
def test_releasing_everything_while_code_is_being_made(host, flavour, empty_cache):
    assert host("process", "release_while_compiling", flavour=flavour, settings=empty_cache) == ""


@pytest.mark.parametrize("flavour", ["address", "thread"])
def test_the_shipped_driver_in_a_sanitised_host(host, flavour):
    assert host("scenarios", *SCENARIOS, flavour=flavour, shipped=True) == PRINTED
    assert counts(host("sequences", 0, 4, 500, flavour=flavour, shipped=True))[0] > 0


@pytest.mark.parametrize("flavour", ["address", pytest.param("thread", marks=long)])
@pytest.mark.parametrize("command", ["profile", pytest.param("check", marks=long)])
def test_under_the_checker_and_the_profiler(tool, tmp_path, command, flavour):
    """The checker reports the scenarios' deliberate mistakes, so the status that counts is the host's own."""
    tool("gcc")
    names = [name for name in SCENARIOS if name != "hot_kernel"]
    words = [sys.executable, "-m", "cruller", command, "--", "sh", "-c", '"$@"; echo status $?', "sh"]
    words += [*host_command(flavour), "scenarios", *names]
    done = subprocess.run(words, env=os.environ | HOST_SETTINGS, cwd=tmp_path, capture_output=True, text=True)
    assert f"{PRINTED}status 0" in done.stdout and "Sanitizer" not in done.stderr, done.stderr[-6000:]


def test_leak_sanitiser_does_not_misread_the_drivers_thread_local_data(host):
    """It takes a block that starts 16 bytes into a page for one with an old glibc's header, and may then crash."""
    verbose = {"ASAN_OPTIONS": "verbosity=2:log_path=stdout"}
    output = host("sequences", 1, 24, 10, flavour="address", shipped=True, settings=verbose, quiet=False)
    assert "__tls_get_addr" in output and "glibc >=2.19 suspected" not in output


def test_the_shipped_driver_under_valgrind(host, tool):
    valgrind = [tool("valgrind"), "-q", "--error-exitcode=9", "--leak-check=full", "--fair-sched=yes"]
    # The stacks of threads that still run count as "possibly" lost, in any program.
    valgrind += ["--show-leak-kinds=definite,indirect", "--errors-for-leak-kinds=definite,indirect"]
    assert host("scenarios", *(name for name in SCENARIOS if name != "hot_kernel"), under=valgrind) == PRINTED


@pytest.mark.parametrize("flavour", ["address", "thread", "plain"])
@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=long) for seed in range(2, 12))])
def test_random_calls_from_many_threads(host, flavour, seed):
    steps = 1500 if seed == 1 else 10000
    commands, refusals, callbacks = counts(host("sequences", seed, 6, steps, flavour=flavour))
    assert commands > steps and refusals > steps / 4 and callbacks > steps / 10


@pytest.mark.parametrize(
    ("mode", "names"),
    [
        ("shared", [name for name in SCENARIOS if name not in ("hot_kernel", "failed_builds", "compile_and_link")]),
        *(pytest.param("fresh", [name], marks=long, id=f"fresh-{name}") for name in SCENARIOS),
        pytest.param("cold", ["one_kernel"], marks=long),
    ],
)
def test_each_allocation_thread_and_file_operation_fails_in_turn(host, mode, names):
    host("scenarios", *names)
    (faults,) = counts(host("faults", mode, *names, flavour="address", quiet=False, timeout=3000))
    assert faults > 4 * len(names)


def test_damaged_binaries_are_invalid(host):
    (accepted,) = counts(host("parsers", "binaries", 3000, flavour="address"))
    assert accepted < 600  # those in which no change took effect


def test_damaged_cache_entries_and_replies(host, empty_cache):
    no_code_ahead = {"CRULLER_TIER": "general"}
    host("parsers", "entries", 0, flavour="address", settings=empty_cache | no_code_ahead)
    without_compiler = empty_cache | {"CRULLER_PYTHON": "absent"}
    (accepted,) = counts(host("parsers", "entries", 500, flavour="address", settings=without_compiler))
    assert 0 < accepted - 2 * 500 < 450  # a build does not read the entries for its binary and for the host


def test_damaged_libraries_and_every_truncated_one(host, empty_cache):
    (accepted,) = counts(host("parsers", "libraries", 5000, flavour="address", settings=empty_cache))
    assert 1000 < accepted < 4500  # most changes fall in code, or in fields that loading does not read


def test_damaged_printf_records(host):
    output = host("parsers", "print_buffers", 20000, flavour="address")
    assert counts(output)[0] > 15000 and "text" in output
