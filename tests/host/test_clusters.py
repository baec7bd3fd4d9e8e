"""Many processes and machines: MPI and Dask on loopback, quotas, and caches that are shared or restricted."""

import json
import os
import platform
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from harness.host_programs import ROOT, host_command

pytestmark = pytest.mark.cpu_only
EXAMPLES = ROOT / "examples" / "cluster"
NO_COMPILER = {"CRULLER_PYTHON": "absent"}


@pytest.fixture(scope="module")
def area():
    """What NumPy makes of the examples' job, from every fourth row and column."""
    c = (np.arange(0, 1536, 4) / 512 - 2 + 1j * (np.arange(2, 1024, 4)[:, None] / 512 - 1)).ravel()
    z = np.zeros_like(c)
    for _ in range(499):
        z = z * z + c
        z, c = z[abs(z) <= 2], c[abs(z) <= 2]
    return pytest.approx(len(z) / 128**2, abs=0.01)


def test_the_job_under_mpi(area, empty_cache):
    command = [
        Path(sys.executable).with_name("mpiexec"),
        "-launcher",
        "fork",
        "-hosts",
        "127.0.0.1",
        "-n",
        "4",
        sys.executable,
    ]
    settings = {"CRULLER_LOG": "1", "CRULLER_TIER": "general"}
    settings |= {"UCX_TLS": "self,sm", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}  # nothing leaves this machine
    environment = os.environ | empty_cache | settings
    done = subprocess.run([*command, EXAMPLES / "with_mpi.py"], env=environment, capture_output=True, text=True)
    assert done.stdout.startswith("4 workers") and float(done.stdout.split()[-1]) == area, done.stderr
    # With the first context, and perhaps elsewhere for the program and for its code.
    assert 1 <= done.stderr.count("starting the compiler") <= 3


def test_the_job_under_dask(area):
    output = subprocess.check_output([sys.executable, EXAMPLES / "with_dask.py"], text=True)
    assert output.startswith("2 workers") and float(output.split()[-1]) == area


@pytest.fixture(scope="module")
def namespaces(tool):
    """`namespaces("--mount")` starts a command in those. Where they are not allowed the test skips, or in CI fails."""

    def prefix(*options):
        unshare = [tool("unshare"), "--map-root-user", *options]
        if (trial := subprocess.run([*unshare, "true"], capture_output=True, text=True)).returncode:
            give_up = pytest.fail if os.environ.get("CRULLER_CI") == "1" else pytest.skip
            give_up(f"this system allows no user namespaces: {trial.stderr}")
        return unshare

    return prefix


@pytest.fixture(scope="module")
def with_mounts(namespaces):
    """`with_mounts(script, *words)` starts a command in a mount namespace of its own, after that shell script."""
    unshare = namespaces("--mount")
    return lambda script, *words: [*unshare, "sh", "-ec", f'{script}\nshift {len(words)}; exec "$@"', "sh", *words]


def resources(host, threads=None, **keywords):
    units, memory, largest = map(
        int, host("process", "resources", settings={"CRULLER_THREADS": threads}, **keywords).split()
    )
    assert memory / 4 <= largest <= memory
    return units, memory


def test_threads_follow_the_affinity_mask_unless_they_are_set(host, tool):
    pinned = [tool("taskset"), "-c", min(os.sched_getaffinity(0))]
    assert [resources(host, threads, under=pinned)[0] for threads in (None, "5", "0", "many", "")] == [1, 5, 1, 1, 1]


@pytest.mark.parametrize(
    ("membership", "files", "cpus", "memory"),
    [
        ("0::/", {"cpu.max": "100000 100000", "memory.max": "1073741824"}, 1, 1 << 30),
        ("0::/", {"cpu.max": "110000 100000", "memory.max": "max"}, 2, None),
        ("0::/", {"cpu.max": "max 100000"}, None, None),
        (
            "0::/a/b",
            {"a/cpu.max": "5000 100000", "a/b/memory.max": "900000000", "memory.max": "800000000"},
            1,
            8 * 10**8,
        ),
        (
            "4:memory:/docker/hidden\n3:cpu,cpuacct:/job\n0::/",
            {
                "cpu,cpuacct/job/cpu.cfs_quota_us": "50000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/cpu.cfs_quota_us": "-1",
                "memory/memory.limit_in_bytes": "536870912",
            },
            1,
            1 << 29,
        ),
    ],
)
def test_threads_and_memory_follow_the_quota(host, with_mounts, tmp_path, membership, files, cpus, memory):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    mock = with_mounts('mount --bind "$1" /sys/fs/cgroup; mount --bind "$1/membership" /proc/$$/cgroup', tmp_path)
    usable, installed = len(os.sched_getaffinity(0)), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert resources(host, under=mock) == (min(cpus or usable, usable), min(memory or installed, installed))


@pytest.mark.parametrize("option", ["ro", "noexec", "size=4k", "nr_inodes=2"])
def test_a_cache_that_is_read_only_full_or_holds_no_code(host, with_mounts, tmp_path, option):
    restricted = with_mounts('mount -t tmpfs -o "mode=700,$2" none "$1"', tmp_path, option)
    assert host("scenarios", "kernels", "kernels", under=restricted, settings={"CRULLER_CACHE_DIR": tmp_path}) == ""


def test_a_filled_cache_serves_from_a_read_only_folder(host, with_mounts, empty_cache):
    host("scenarios", "kernels", "binaries", settings=empty_cache)
    read_only = with_mounts('mount --bind -o ro "$1" "$1"', empty_cache["CRULLER_CACHE_DIR"])
    assert host("scenarios", "kernels", "binaries", under=read_only, settings=empty_cache | NO_COMPILER) == ""


def test_a_read_only_cache_from_cache_fill_gives_hot_code_at_once(host, with_mounts, empty_cache, tmp_path):
    cruller, trace, log = [sys.executable, "-m", "cruller"], tmp_path / "trace.json", tmp_path / "log"
    host("scenarios", "hot_kernel", under=[*cruller, "cache", "fill", "--"], settings=empty_cache, quiet=False)
    read_only = with_mounts('mount --bind -o ro "$1" "$1"; exec 2>"$2"', empty_cache["CRULLER_CACHE_DIR"], log)
    profiled = [*read_only, *cruller, "profile", "--trace", trace, "--"]
    host("scenarios", "hot_kernel", under=profiled, settings=empty_cache | {"CRULLER_LOG": "1"})
    assert "hot variant ready" in log.read_text() and "starting the compiler" not in log.read_text()
    launches = [event for event in json.loads(trace.read_text())["traceEvents"] if event.get("cat") == "kernel"]
    assert {event["args"]["specialised"] for event in launches} == {True}

    refill = [*read_only, *cruller, "cache", "fill", "--", "true"]
    assert subprocess.run(refill, env=os.environ | empty_cache).returncode == 1 and "read-only" in log.read_text()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates older x86 CPUs")
def test_different_cpus_share_a_cache(host, tool, empty_cache):
    """An instruction that a CPU lacks would end its program. The last has a name and family that nobody knows,
    and lacks a feature so that it differs from any real one."""
    host("scenarios", "kernels", settings=empty_cache)
    for cpu in ("qemu64", "Nehalem", "max,f16c=off,model-id=Unheard,family=77,model=3"):
        known = len(os.listdir(empty_cache["CRULLER_CACHE_DIR"]))
        host("scenarios", "kernels", under=[tool("qemu-x86_64"), "-cpu", cpu], settings=empty_cache)
        assert len(os.listdir(empty_cache["CRULLER_CACHE_DIR"])) > known
    host("scenarios", "kernels", settings=empty_cache | NO_COMPILER)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 20))])
def test_the_cache_survives_a_kill_at_any_moment(host, namespaces, empty_cache, seed):
    """A PID namespace ends the host and all of its compiler at once, just as the cache's folder changes."""
    doomed = namespaces("--pid", "--mount-proc", "--kill-child")
    generator, folder = random.Random(seed), Path(empty_cache["CRULLER_CACHE_DIR"])
    folder.mkdir(0o700)
    names = ["kernels", "compile_and_link", "binaries", "image_kernels", "built_in_kernels"]
    for _ in range(3):
        with subprocess.Popen(
            [*doomed, *host_command("plain"), "scenarios", *names], env=os.environ | empty_cache
        ) as victim:
            wanted = len(os.listdir(folder)) + generator.randint(2, 4)
            while len(os.listdir(folder)) < wanted:
                assert victim.poll() is None
                time.sleep(0.0001)
            victim.kill()
    assert host("scenarios", *names, settings=empty_cache) == ""
