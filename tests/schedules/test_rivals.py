"""The schedules that a hot variant names for its trials."""

import pytest
from harness.targets import AVX2, AVX512

from cruller.frontend import clang
from cruller.frontend.options import parse_options
from cruller.opencl.abi import Variant, VariantFlag
from cruller.passes.runner import Runner
from cruller.service import programs
from cruller.service.binary import BinaryType
from cruller.service.executable import Executable
from cruller.service.settings import Settings
from cruller.service.targets import read_target

pytestmark = pytest.mark.cpu_only
PRODUCT = (
    "float sum = 0; for (int c = 0; c < 256; c++) sum += in[j * 256 + c] * in[c * 256 + i]; out[j * 256 + i] = sum;"
)


def code_of(body, size=(256, 256, 1), local=(0, 0, 0), schedule="", target=AVX2, settings=None):
    source = f"""kernel void k(global float *out, global const float *in, global int *at) {{
        int i = get_global_id(0), j = get_global_id(1); {body} }}"""
    options = parse_options([])
    binary = programs.from_translation(clang.translate(source.encode(), options), options, BinaryType.EXECUTABLE)
    variant = Variant(VariantFlag.HOT | VariantFlag.DISJOINT, 0, 0, local, size, schedule=schedule.encode())
    request = Executable(binary, settings or Settings()).request("k", variant, b"")
    package, machine = read_target(target)
    kernel = package.lower_kernel(request, machine, runner := Runner(verifies=True))
    assert not kernel.objections
    return package.make_code(kernel, runner)


@pytest.mark.parametrize("target", [AVX2, AVX512])
def test_each_rival_can_be_followed_and_is_other_code(target):
    first = code_of(PRODUCT, target=target)
    _, *rivals = first.schedules
    assert {"width=1", "dimension=1", "tiles=1x1"} <= set(rivals)
    images = [first.image, *(code_of(PRODUCT, schedule=each, target=target).image for each in rivals)]
    assert len(set(images)) == len(images)


def test_a_winner_keeps_its_choice_in_its_own_rivals():
    own, *rivals = code_of(PRODUCT, schedule="dimension=1").schedules
    assert "dimension=1" in own and "dimension=0" in rivals
    assert all("dimension=1" in each for each in rivals if "tiles" in each)


def test_items_that_run_alone_are_timed_against_lanes():
    walk = "for (int c = 0; c < 64; c++) out[get_group_id(0) * 64 + c] = 2 * in[get_group_id(0) * 64 + c];"
    assert "width=8" in code_of(walk, (256, 1, 1), (1, 1, 1)).schedules
    assert "width=8" not in code_of(walk, (2, 1, 1), (1, 1, 1)).schedules


@pytest.mark.parametrize(
    ("body", "settings"),
    [
        (PRODUCT, Settings(width=4)),
        (PRODUCT, Settings(schedule="tiles=1x1")),
        ("while (atomic_xchg(at, 1)); out[0]++; atomic_xchg(at, 0);", Settings()),
    ],
    ids=["a width is set", "a schedule is set", "it may wait"],
)
def test_some_kernels_have_no_trials(body, settings):
    assert not code_of(body, settings=settings).schedules
