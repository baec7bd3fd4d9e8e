"""Wherever an installer puts the package, the driver finds an interpreter and the compiler's dependencies."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest

import cruller

pytestmark = pytest.mark.cpu_only
PYTHON = f"python3.{sys.version_info.minor}"
BASE = Path(sys._base_executable).resolve()
BUILD = """
import ctypes as c
cl, platform, device = c.CDLL("libOpenCL.so.1"), c.c_void_p(), c.c_void_p()
cl.clCreateContext.restype = cl.clCreateProgramWithSource.restype = c.c_void_p
cl.clGetPlatformIDs(1, c.byref(platform), None)
cl.clGetDeviceIDs(platform, c.c_uint64(2), 1, c.byref(device), None)
context = c.c_void_p(cl.clCreateContext(None, 1, c.byref(device), None, None, None))
program = cl.clCreateProgramWithSource(context, 1, c.byref(c.c_char_p(b"kernel void k() {}")), None, None)
print(cl.clBuildProgram(c.c_void_p(program), 0, None, None, None, None))
"""


def link_dependencies(site):
    site.mkdir(parents=True, exist_ok=True)
    for name in ("llvmlite", "ziglang"):
        (site / name).symlink_to(Path(find_spec(name).origin).parent)


def install(site, copy=shutil.copy2):
    unwanted = shutil.ignore_patterns("interpreter.txt")
    shutil.copytree(Path(cruller.__file__).parent, site / "cruller", ignore=unwanted, copy_function=copy)


def interpreter_chosen(site, tmp_path, **settings):
    (tmp_path / "cruller.icd").write_text(f"{site}/cruller/libcruller.so\n")
    environment = {"OCL_ICD_VENDORS": str(tmp_path), "CRULLER_LOG": "1", "PATH": "/nowhere", **settings}
    outcome = subprocess.run([BASE, "-I", "-c", BUILD], env=environment, capture_output=True, text=True)
    assert outcome.stdout == "0\n", outcome.stderr
    return Path(outcome.stderr.partition("starting the compiler with ")[2].partition(" for ")[0])


@pytest.fixture(autouse=True)
def system_loader(tool):
    tool("clinfo")  # it brings libOpenCL.so.1


@pytest.mark.parametrize("copy", [shutil.copy2, os.symlink], ids=["copied", "linked"])
def test_a_virtual_environment(tmp_path, copy):
    venv.create(prefix := tmp_path / "my env é")
    install(site := prefix / "lib" / PYTHON / "site-packages", copy)
    link_dependencies(site)
    assert interpreter_chosen(site, tmp_path) == prefix / "bin" / PYTHON


def test_a_target_folder_with_the_dependencies_in_the_user_s(tmp_path):
    install(site := tmp_path / "target")
    link_dependencies(tmp_path / ".local/lib" / PYTHON / "site-packages")
    assert interpreter_chosen(site, tmp_path, HOME=str(tmp_path)) == BASE


@pytest.mark.long
def test_an_sdist_gives_a_wheel_that_works(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "-n", "-o", tmp_path, Path(__file__).parents[2]], check=True)
    (wheel,) = tmp_path.glob("*manylinux*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    link_dependencies(site)
    assert interpreter_chosen(site, tmp_path) == BASE
