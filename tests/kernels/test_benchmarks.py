"""The benchmarks run, and notice a wrong result. Their times are not judged here."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness.configurations import GENERAL, HOT

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
PROGRAMS = sorted(path.stem for path in BENCHMARKS.glob("programs/*.c"))
pytestmark = pytest.mark.cpu_only


def bench(folder, output, *arguments, **settings):
    """The exit status, and the first platform's figures by label."""
    command = [sys.executable, folder / "run.py", "--rounds", "1", "--settle", "0", "--output", output, *arguments]
    status = subprocess.run(command, env=os.environ | settings).returncode
    return status, {row["label"]: row["values"][0] for row in json.loads((output / "bench.json").read_text())["rows"]}


def test_a_wrong_result_fails_and_a_right_one_is_plotted(tmp_path):
    folder = shutil.copytree(BENCHMARKS, tmp_path / "benchmarks")
    kernel = folder / "tuning/sobel.cl"
    kernel.write_text(kernel.read_text().replace("/ 4", "/ 5"))
    status, figures = bench(folder, tmp_path, "--only", "sobel,transpose")
    assert (status, figures["sobel"]) == (1, None)
    assert figures["transpose"] > 0
    assert (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.long
@pytest.mark.parametrize("tier", [GENERAL, HOT], ids=["general", "hot"])
def test_every_workload_is_vectorised_and_right(tmp_path, tier):
    sections = "classic,tuning,assorted,clients,launch,start,scaling"
    status, figures = bench(BENCHMARKS, tmp_path, "--sections", sections, **tier)
    assert status == 0
    assert {path.stem for path in BENCHMARKS.glob("*/*.cl")} - {*PROGRAMS, "replay"} < {
        label for label, value in figures.items() if value
    }


# For each program, a change to its kernels that spoils the result.
FAULTS = {
    "conjugate_gradient": ("x[i] += alpha", "x[i] += 1.001f * alpha"),
    "find_edges": ("dy = own & 1", "dy = 0"),
    "molecules": ("offset * 24", "offset * 23"),
    "radix_sort": ("new_origins[place] = origins[i]", "new_origins[place] = i"),
    "route_planner": ("own + edges[at].y", "own + edges[at].y + (node == 777)"),
    "shallow_water": ("(float3)(1, -1, 1)", "(float3)(1, 1, 1)"),
    "train_network": ("-= rate", "-= rate / 1000"),
}


@pytest.mark.long
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_whole_program_is_right_and_notices_a_fault(tmp_path, name):
    folder = shutil.copytree(BENCHMARKS, tmp_path / "benchmarks")
    assert bench(folder, tmp_path, "--only", name)[0] == 0
    sections = [row["section"] for row in json.loads((tmp_path / "bench.json").read_text())["rows"]]
    assert sections == ["first run", "first run, CPU time", "second run", "second run, CPU time"]
    kernels = folder / "programs" / f"{name}.cl"
    kernels.write_text(kernels.read_text().replace(*FAULTS[name]))
    assert bench(folder, tmp_path, "--only", name) == (1, {name: None})


def test_a_program_s_cpu_time_includes_the_processes_that_it_leaves_behind(tmp_path):
    orphan = "import os, time\nif not os.fork():\n    while time.process_time() < 0.2: pass"
    command = [sys.executable, BENCHMARKS / "time_process.py", tmp_path, sys.executable, "-S", "-c", orphan]
    assert json.loads(subprocess.check_output(command))["cpu"] >= 0.19
