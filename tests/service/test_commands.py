"""The `cruller` command, as users type it."""

import os
import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from cruller.cli.main import COMMANDS
from cruller.interface.driver import DRIVER

pytestmark = pytest.mark.cpu_only
ROOT = Path(__file__).parents[2]
CRULLER = [sys.executable, "-m", "cruller"]
TWO_KERNELS = '#include "x.h"\nkernel void first(global int *p) { *p = X + Y; }\nkernel void second() {}'


@pytest.fixture
def cruller(cache, tmp_path):
    def call(*words, status=0, **settings):
        command = [*CRULLER, *map(str, words)]
        outcome = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
        assert outcome.returncode == status and "Traceback" not in outcome.stderr, outcome
        return outcome.stdout + outcome.stderr

    return call


def test_version_and_help(cruller):
    assert cruller("--version").split()[1] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    overview, manual = cruller(), (ROOT / "docs/commands.md").read_text()
    for name in COMMANDS:
        assert f" {name} " in overview.replace("\n", " ") and f"cruller {name}" in manual
        assert cruller(name, "--help").startswith(f"usage: cruller {name}")
    assert "invalid choice" in cruller("bake", status=2)


def test_every_setting_is_in_the_manual():
    sources = [*ROOT.glob("driver/**/*.c"), *ROOT.glob("src/**/*.py")]
    read = {name for path in sources for name in re.findall(r'"(CRULLER_[A-Z_]+)"', path.read_text())}
    assert read and read <= set(re.findall(r"CRULLER_[A-Z_]+", (ROOT / "docs/settings.md").read_text()))


def test_run_lists_cruller_once_for_both_loaders(cruller, tool):
    listing = "import pyopencl; print([each.name for each in pyopencl.get_platforms() if 'CUDA' not in each.name])"
    assert cruller("run", "--", sys.executable, "-c", listing) == "['Cruller']\n"
    assert cruller("run", "--", tool("clinfo"), "-l").count(": Cruller\n") == 1


def test_run_passes_on_arguments_status_and_signals(cruller):
    assert cruller("run", "--", "printf", "%s|", "a b", "$HOME;", "--", "--help") == "a b|$HOME;|--|--help|"
    cruller("run", "sh", "-c", "exit 7", status=7)
    assert "no-such-program" in cruller("run", "--", "no-such-program", status=127)
    assert "name the program" in cruller("run", status=1)
    process = subprocess.Popen([*CRULLER, "run", "--", "sh", "-c", "echo; exec sleep 100"], stdout=subprocess.PIPE)
    process.stdout.readline()
    process.terminate()
    process.communicate()
    assert process.returncode == -signal.SIGTERM


def test_registering_touches_only_its_own_file(cruller, tmp_path):
    vendors = tmp_path / "conda/etc/OpenCL/vendors"
    cruller("register", CONDA_PREFIX=str(tmp_path / "conda"))
    assert (vendors / "cruller.icd").read_text() == f"{DRIVER}\n"
    (vendors / "other.icd").write_text("other")
    assert "removed" in cruller("unregister", "--vendors", vendors)
    assert "there is no" in cruller("unregister", "--vendors", vendors)
    assert [path.name for path in vendors.iterdir()] == ["other.icd"]


def test_doctor_tests_and_names_a_remedy(cruller, cache):
    assert "built and ran a kernel" in cruller("doctor")
    cache.chmod(0o777)
    report = cruller("doctor", status=1, CRULLER_PYTHON="/nonexistent", CRULLER_THREADS="all", CRULLER_SPECIALIZE="1")
    assert "chmod go-w" in report and "/nonexistent: No such file" in report
    assert re.findall(r"warning setting +(\w+)", report) == ["CRULLER_THREADS", "CRULLER_SPECIALIZE"]
    assert "does not start with x86_64" in cruller("doctor", status=1, CRULLER_CPU_TARGET="z80")


@pytest.mark.parametrize(
    ("command", "name", "content", "reason"),
    [
        ("compile", "k.bc", b"BC\xc0\xde\x35\x14\0\0", "this is LLVM bitcode"),
        ("explain", "k.o", b"\x7fELF\2\1\1\0", "this is native code"),
        ("opt", "k.bin", b"\x89Cruller\0\1", "this is a program binary"),
        ("compile", "k.spvasm", b"; SPIR-V\n; Version: 1.4\n", "this is SPIR-V assembly"),
        ("opt", "k.c", "int x;".encode("utf-16"), "the source is in UTF-16"),
        ("opt --list --load", "p.py", "pass".encode("utf-16"), "the source is in UTF-16"),
    ],
    ids=["bitcode", "object", "binary", "assembly", "utf-16", "pass-file"],
)
def test_a_file_of_the_wrong_kind_is_named_in_one_line(cruller, tmp_path, command, name, content, reason):
    (tmp_path / name).write_bytes(content)
    [line] = cruller(*command.split(), name, status=1).splitlines()
    assert f"{name}: error: {reason}" in line


def test_cache_shows_and_clears_only_its_own_files(cruller, cache, value):
    assert "0 entries" in cruller("cache")
    value("1")
    (cache / "mine.txt").touch()
    assert "4 entries" in cruller("cache", "show")  # of the source, its binary, the code and the list of variants
    cruller("cache", "clear")
    assert "0 entries" in cruller("cache") and (cache / "mine.txt").exists()


def test_compile_emits_each_form(cruller, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a b.cl").write_text(TWO_KERNELS)
    (tmp_path / "in/x.h").write_text("#define X 12000")
    cruller("compile", "in/a b.cl", "-DY=345")
    assert "12345" in cruller("compile", "a b.bin", "--emit", "ir")
    assembly = cruller("compile", "a b.bin", "--emit", "asm", "--kernel", "first", "--target", "aarch64")
    assert "#12345" in assembly and "second" not in assembly
    assert ".entry" in cruller("compile", "a b.bin", "--emit", "ptx")
    assert "first, second" in cruller("compile", "a b.bin", "--emit", "ir", "--kernel", "third", status=1)
    assert "replace the input" in cruller("compile", "a b.bin", status=1)


def test_a_failed_compile_keeps_the_old_output(cruller, tmp_path):
    (tmp_path / "bad.cl").write_text("kernel void k() { x; }")
    (tmp_path / "bad.bin").write_text("old")
    assert "bad.cl:1:19: error" in cruller("compile", "bad.cl", status=1)
    assert "No such file" in cruller("compile", "missing.cl", status=1)
    assert "'avx2' is none of: neon" in cruller("compile", "bad.cl", "--target", "aarch64 avx2", status=1)
    assert "z80" in cruller("compile", "bad.cl", "--target", "z80", status=1)
    assert (tmp_path / "bad.bin").read_text() == "old"


def test_half_arithmetic_stays_in_vectors(cruller, tmp_path):
    (tmp_path / "h.cl").write_text("kernel void k(global half *p) { p += get_global_id(0); *p = *p * *p + *p; }")
    assembly = cruller("compile", "h.cl", "--emit", "asm", "--target", "x86_64 avx avx2 fma f16c")
    assert "vcvtps2ph" in assembly and "__trunc" not in assembly


@pytest.mark.parametrize("command", ["run", "check", "profile"])
def test_the_cpu_can_answer_as_a_gpu(cruller, command):
    script = """import pyopencl as cl
(device,) = cl.get_platforms()[0].get_devices(cl.device_type.GPU)
assert "cl_intel_subgroups" not in device.extensions + device.platform.extensions  # the mark of Intel's GPUs
print(device.type == cl.device_type.GPU, device.platform.name)"""
    assert cruller(command, "--as-gpu", "--", sys.executable, "-c", script).startswith("True Cruller\n")


def test_the_cpu_is_no_gpu_unless_that_is_asked_for(cruller):
    script = "import pyopencl as cl; print(cl.get_platforms()[0].get_devices()[0].type & cl.device_type.GPU)"
    assert cruller("run", "--", sys.executable, "-c", script) == "0\n"


@pytest.mark.parametrize(
    ("words", "offered"), [(["ch"], ["check"]), (["profile", "--h"], ["--help", "--html"]), (["cache", "f"], ["fill"])]
)
def test_bash_completes_commands_and_options(cruller, words, offered):
    line = f"COMP_WORDS=(cruller {' '.join(words)}); COMP_CWORD={len(words)}"
    script = f'{cruller("completion", "bash")}\n{line}; _shtab_cruller; echo "${{COMPREPLY[@]}}"'
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout.split() == offered
