"""PyOpenCL takes Cruller under each tool, though its loader also lists the drivers in its own folder."""

import os
import subprocess
import sys
from pathlib import Path

import pyopencl as cl
import pytest

from cruller.cli.host import only_cruller

pytestmark = pytest.mark.cpu_only
TEST = """
import pyopencl as cl, pyopencl.tools

def test_choice():
    assert "Other" in [platform.name for platform in cl.get_platforms()]
    assert cl.create_some_context().devices[0].platform.vendor == "Cruller"
    assert [platform.vendor for platform, _ in cl.tools.get_test_platforms_and_devices()] == ["Cruller"]
"""
SCRIPT = [sys.executable, "-c", "import test_app; test_app.test_choice()"]
CRULLER = [sys.executable, "-m", "cruller"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tool):
    """Holds a PyOpenCL with another vendor's GPU in its folder, where wheels of drivers put themselves."""
    folder, installed = tmp_path_factory.mktemp("choice"), Path(cl.__file__).parent
    (libraries := folder / "pyopencl" / ".libs").mkdir(parents=True)
    for path in [*installed.iterdir(), *installed.glob(".libs/libOpenCL*")]:
        if path.name != libraries.name:
            (folder / path.relative_to(installed.parent)).symlink_to(path)
    source, driver = Path(__file__).with_name("other_driver.c"), libraries / "libother.so"
    subprocess.run(
        [tool("cc"), "-shared", "-fPIC", f"-DDEVICE_TYPE={cl.device_type.GPU}", source, "-o", driver], check=True
    )
    (libraries / "other.icd").write_text(f"{driver}\n")
    (folder / "test_app.py").write_text(TEST)
    return folder


def succeed(folder, command, **settings):
    environment = os.environ | {"PYTHONPATH": str(folder)} | settings
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ([*CRULLER, "run", "--", *SCRIPT], {}),
        ([*CRULLER, "run", "--", *SCRIPT], {"PYOPENCL_CTX": "other:0"}),
        ([*CRULLER, "profile", "--", *SCRIPT], {"PYOPENCL_CTX": "7", "PYOPENCL_TEST": "cruller;other"}),
        ([*CRULLER, "check", "--", *SCRIPT], {"PYOPENCL_CTX": "Cruller CUDA:3"}),
        ([sys.executable, "-m", "pytest", "--cruller-check", "test_app.py"], {"PYOPENCL_TEST": "other"}),
    ],
)
def test_pyopencl_chooses_cruller(folder, command, settings):
    succeed(folder, command, **settings)


def test_under_the_checker_the_first_platform_is_crullers(folder):
    script = "import pyopencl; print(pyopencl.get_platforms()[0].name)"
    assert succeed(folder, [*CRULLER, "check", "--", sys.executable, "-c", script]) == "Cruller\n"


def test_a_choice_among_crullers_platforms_stays(monkeypatch):
    monkeypatch.setenv("PYOPENCL_CTX", "cruller cuda:1")
    monkeypatch.setenv("PYOPENCL_TEST", "other")
    with only_cruller({}) as environment:
        assert (environment["PYOPENCL_CTX"], environment.get("PYOPENCL_TEST")) == ("cruller cuda:1", None)
