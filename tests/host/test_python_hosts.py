"""Python programs as hosts: multiprocessing, another LLVM, and who can reach the compiler."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from harness.host_programs import ROOT, SHIPPED_DRIVER

pytestmark = pytest.mark.cpu_only
OPENING = """
import multiprocessing, os, sys
import numpy as np, pyopencl as cl
from harness import Runner, find_device

def total(factor):
    run = Runner(cl.CommandQueue(cl.Context([find_device()])))
    source = f"kernel void k(global long *p) {{ p[get_global_id(0)] = {factor} * get_global_id(0); }}"
    return int(run(source, np.zeros(1 << 20, np.int64)).sum()) // ((1 << 19) * ((1 << 20) - 1))
"""


@pytest.fixture
def start(tmp_path, empty_cache):
    def start(code):
        (script := tmp_path / "program.py").write_text(OPENING + code)
        environment = os.environ | empty_cache | {"PYTHONPATH": str(ROOT / "tests"), "PYTHONWARNINGS": "ignore"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([sys.executable, "-u", script], env=environment, text=True, **streams)

    return start


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_after_use(start, method):
    process = start(f"""
if __name__ == "__main__":
    first = total(1)
    with multiprocessing.get_context({method!r}).Pool(2) as pool:
        print(first, pool.map(total, [1, 2, 3, 2]), total(4))
""")
    assert process.communicate(timeout=300) == ("1 [1, 2, 3, 2] 4\n", "")


def test_a_host_with_its_own_llvm(start):
    process = start("""
import ctypes, llvmlite.binding as llvm
ctypes.CDLL(llvm.ffi.lib._lib._name, ctypes.RTLD_GLOBAL)
llvm.initialize_native_target(), llvm.initialize_native_asmprinter()
def answer(number):
    module = llvm.parse_assembly(f"define i32 @answer() {{ ret i32 {number} }}")
    engine = llvm.create_mcjit_compiler(module, llvm.Target.from_default_triple().create_target_machine())
    return ctypes.CFUNCTYPE(ctypes.c_int)(engine.get_function_address("answer"))()
print(answer(1), total(2), answer(3))
""")
    assert process.communicate(timeout=300) == ("1 2 3\n", "")


def test_nobody_else_can_reach_the_compiler_and_it_maps_no_system_llvm(start, empty_cache):
    """Its only sockets are unnamed pairs, to which no other process can connect."""
    process = start("print(total(1)); input()")
    assert process.stdout.readline() == "1\n"
    links, maps = set(), ""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"={empty_cache['CRULLER_CACHE_DIR']}\0".encode() in (folder / "environ").read_bytes():
                links |= {os.readlink(link) for link in (folder / "fd").iterdir()}
                maps += (folder / "maps").read_text()
    sockets = {link[len("socket:[") : -1] for link in links if link.startswith("socket:")}
    rows = map(str.split, Path("/proc/net/unix").read_text().splitlines())
    unnamed = {row[6] for row in rows if len(row) == 7 and not int(row[3], 16)}
    process.communicate("\n")
    assert len(sockets) >= 2 and sockets <= unnamed
    assert "libllvmlite" in maps and "libLLVM" not in maps


def test_a_registration_that_an_uninstall_left_behind_harms_no_program(start, tool, tmp_path, monkeypatch):
    (tmp_path / "cruller.icd").write_text(f"{tmp_path}/uninstalled/libcruller.so\n")
    (tmp_path / "other.icd").write_text(f"{SHIPPED_DRIVER}\n")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    listed = subprocess.run([tool("clinfo"), "--list"], capture_output=True, text=True, check=True)
    assert "Cruller" in listed.stdout and not listed.stderr
    (tmp_path / "other.icd").unlink()
    assert start("print(total(2))").communicate(timeout=300) == ("2\n", "")


def test_the_compiler_runs_on_a_python_that_was_built_for_old_systems(host, tmp_path, empty_cache):
    """Conda's are. They lack what glibc gained after 2.17."""
    (python := tmp_path / "python").write_text(f"""#!{sys.executable} -sS
import os, runpy, sys
for name in ("memfd_create", "copy_file_range", "getrandom", "pidfd_open"):
    vars(os).pop(name, None)
sys.argv = sys.argv[[word.endswith("start.py") for word in sys.argv].index(True) :]
runpy.run_path(sys.argv[0], run_name="__main__")
""")
    python.chmod(0o755)
    assert host("scenarios", "one_kernel", settings=empty_cache | {"CRULLER_PYTHON": python}) == ""
