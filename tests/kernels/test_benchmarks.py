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
pytestmark = pytest.mark.cpu_only


def bench(folder, output, *arguments, **settings):
    """The exit status, and the first platform's figures by label."""
    command = [sys.executable, folder / "run.py", "--rounds", "1", "--output", output, *arguments]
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
    sections = "classic,tuning,held_out,clients,launch,start,scaling"
    status, figures = bench(BENCHMARKS, tmp_path, "--sections", sections, **tier)
    assert status == 0
    assert {path.stem for path in BENCHMARKS.glob("*/*.cl")} < {label for label, value in figures.items() if value}
