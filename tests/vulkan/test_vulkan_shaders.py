"""SPIR-V for devices that are not at hand, judged by spirv-val."""

import re
import subprocess
from pathlib import Path

import pytest
from random_kernels import generate

import cruller
from cruller.cli.main import main

pytestmark = pytest.mark.cpu_only
ROOT = Path(__file__).parents[2]
ALL = "double long_atomics bytes shorts fma subnormal_32 subnormal_64 nearest_32 nearest_64"
SELF_TEST = (ROOT / "src" / "cruller" / "cli" / "vulkan_test.cl").read_text()
SCALE = "kernel void k(global float *out, global const float *in) { out[get_global_id(0)] = 2 * in[get_global_id(0)]; }"


@pytest.fixture
def shader(tools):
    def checked(source, target="", **keywords):
        spirv = cruller.compile(source, "spirv", target=f"vulkan {target}", options="-cl-std=CL3.0", **keywords)
        judged = subprocess.run(
            [tools / "bin" / "spirv-val", "--target-env", "vulkan1.2", "-"], input=spirv, capture_output=True
        )
        assert (judged.returncode, judged.stdout + judged.stderr) == (0, b"")
        return subprocess.check_output([tools / "bin" / "spirv-dis", "-"], input=spirv).decode()

    return checked


@pytest.mark.parametrize("kernel", ["rounding", "bytes_and_shorts", "pointers", "jumps", "groups", "atomics"])
def test_the_least_device_is_asked_for_nothing_more(shader, kernel):
    wanted = {"Shader", "Int64", "PhysicalStorageBufferAddresses", "SignedZeroInfNanPreserve"}
    assert set(re.findall(r"OpCapability (\w+)", shader(SELF_TEST, kernel=kernel))) <= wanted


@pytest.mark.parametrize("lanes", [8, 16, 32, 64])
def test_sub_groups_of_each_size(shader, lanes):
    assert "OpGroupNonUniformBallot" in shader(SELF_TEST, f"{ALL} lanes_{lanes}", kernel="groups")


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 40))])
def test_a_random_kernel(shader, seed):
    assert "OpEntryPoint" in shader(generate(seed, sub_group_size=64).case().source, f"{ALL} lanes_64")


def test_a_large_launch_moves_16_bytes_at_once(shader):
    text = shader(SCALE, global_size=1 << 24)
    assert len(re.findall(r"Op(?:Load|Store).*Aligned (\d+)", text)) == text.count("Aligned 16") == 2


def test_what_a_device_lacks_is_named():
    with pytest.raises(cruller.BuildError, match="cl_khr_fp64"):
        cruller.compile("kernel void k(global double *p) { *p *= 2; }", "spirv")
    with pytest.raises(cruller.BuildError, match="'doubles' is none of"):
        cruller.compile(SCALE, "spirv", target="vulkan doubles")
    with pytest.raises(cruller.UsageError, match="needs --kernel"):
        cruller.compile(SCALE + SCALE.replace(" k(", " other("), "spirv")


def test_the_command_needs_no_device(tmp_path):
    (tmp_path / "k.cl").write_text(SCALE)
    assert (
        main(
            ["compile", str(tmp_path / "k.cl"), "--target", "vulkan", "--emit", "spirv", "-o", str(tmp_path / "k.spv")]
        )
        == 0
    )
    assert (tmp_path / "k.spv").read_bytes()[:4] == b"\x03\x02\x23\x07"
