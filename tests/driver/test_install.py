"""Each way to install with pip gives a PyOpenCL that lists Cruller once and runs a kernel, with no system compiler."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = [pytest.mark.cpu_only, pytest.mark.long]

ROOT = Path(__file__).parents[2]
CLIENT = """
import numpy as np, pyopencl as cl
(platform,) = [platform for platform in cl.get_platforms() if platform.name == "Cruller"]
queue = cl.CommandQueue(context := cl.Context(platform.get_devices()))
buffer, result = cl.Buffer(context, 0, 16), np.zeros(4, np.float32)
program = cl.Program(context, "kernel void f(global float *p) { p[get_global_id(0)] = exp2((float)get_global_id(0)); }")
program.build().f(queue, (4,), None, buffer)
cl.enqueue_copy(queue, result, buffer)
print(result.tolist())
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, tool):
    """A repository of the working tree's files."""
    folder, git = tmp_path_factory.mktemp("checkout"), tool("git")
    ignored = shutil.ignore_patterns("__pycache__", "*.so", "compiled", "interpreter.txt")
    for name in ("src", "driver"):
        shutil.copytree(ROOT / name, folder / name, ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm Test"):
        subprocess.run([git, *command.split()], cwd=folder, check=True)
    return folder


def environment_with_dependencies(prefix):
    """Links to this environment's packages stand in for a download. PyOpenCL is copied, since it gets new files."""
    venv.create(prefix)
    (site,) = prefix.glob("lib/*/site-packages")
    for path in Path(sysconfig.get_path("platlib")).iterdir():
        if path.name == "pyopencl":
            shutil.copytree(path, site / path.name, ignore=shutil.ignore_patterns("*cruller*"))
        elif "cruller" not in path.name:
            (site / path.name).symlink_to(path)
    return prefix / "bin"


def requirement(way, checkout, scratch):
    if way in ("wheel", "sdist"):
        subprocess.run([sys.executable, "-m", "build", "-n", f"--{way}", "-o", scratch, checkout], check=True)
        return list(scratch.glob("*-py3-none-manylinux_2_27_*.whl" if way == "wheel" else "*.tar.gz"))
    return [f"git+file://{checkout}"] if way == "git" else ["--editable", checkout]


@pytest.mark.parametrize("way", ["wheel", "sdist", "git", "editable"])
def test_an_install_works_and_an_uninstall_leaves_nothing(checkout, tmp_path, tool, way):
    programs = environment_with_dependencies(tmp_path / "my env")
    (programs / "git").symlink_to(tool("git"))
    settings = {name: value for name, value in os.environ.items() if name in ("HOME", "TMPDIR", "PYOPENCL_NO_CACHE")}
    settings |= {"PATH": str(programs), "CRULLER_CACHE_DIR": str(tmp_path / "cache")}

    def output(*command):
        result = subprocess.run(command, env=settings, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    pip = (programs / "python", "-m", "pip")
    output(*pip, "install", "--no-index", "--no-build-isolation", *requirement(way, checkout, tmp_path / "dist"))
    for prefix in ((), (programs / "cruller", "run", "--")):
        assert output(*prefix, programs / "python", "-c", CLIENT) == "[1.0, 2.0, 4.0, 8.0]\n"
    output(*pip, "uninstall", "--yes", "cruller")
    assert list(programs.parent.rglob("*cruller*")) == []
