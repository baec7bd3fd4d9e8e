"""Seeded kernels in the shapes that single steps look for. Quick code, which takes no step, gives the right values."""

import numpy as np
import pytest
from harness import Runner
from harness.configurations import CONFIGURATIONS, HOT, QUICK
from step_patterns import PATTERNS, Case

from cruller.frontend import clang
from cruller.frontend.options import parse_options
from cruller.opencl.abi import Variant, VariantFlag
from cruller.passes.runner import Runner as PassRunner
from cruller.service import programs
from cruller.service.binary import BinaryType
from cruller.service.executable import Executable
from cruller.service.settings import Settings
from cruller.service.targets import host_target, read_target

pytestmark = pytest.mark.cpu_only
OPTIONS = "-cl-std=CL3.0"
USUAL_SEEDS = range(6)
WITHOUT_MASKS = CONFIGURATIONS.get("amd-avx2", HOT)  # for every third seed, if this CPU can run it


def results(queue, case, settings):
    arguments = [each.copy() if isinstance(each, np.ndarray) else each for each in case.arguments]
    Runner(queue, settings)(case.source, *arguments, **case.launch, options=OPTIONS)
    return [each.tobytes() for each in arguments if isinstance(each, np.ndarray)]


@pytest.mark.parametrize("step", PATTERNS)
@pytest.mark.parametrize(
    "seeds", [USUAL_SEEDS, *(pytest.param(range(at, at + 20), marks=pytest.mark.long) for at in (6, 26, 46))], ids=str
)
def test_a_step_changes_no_result(queue, step, seeds):
    for seed in seeds:
        case = PATTERNS[step](np.random.default_rng(seed))
        right = results(queue, case, QUICK)
        assert right[0] != case.arguments[0].tobytes() or step == "clip-to-guards", seed
        found = results(queue, case, (WITHOUT_MASKS if seed % 3 == 2 else HOT) | {"CRULLER_SCHEDULE": case.schedule})
        assert found == right, (seed, case.schedule, case.launch, case.source)


def takes_step(step, case):
    options = parse_options([OPTIONS])
    binary = programs.from_translation(clang.translate(case.source.encode(), options), options, BinaryType.EXECUTABLE)
    sizes = [(*(case.launch.get(name) or (0, 0, 0)), 1, 1)[:3] for name in ("local", "size")]
    variant = Variant(VariantFlag.HOT | VariantFlag.DISJOINT, 0, 0, *sizes)
    request = Executable(binary, Settings(schedule=case.schedule)).request("k", variant, b"")
    target, machine = read_target(host_target())
    target.plan_kernel(request, machine, runner := PassRunner())
    return step in runner.changers


@pytest.mark.parametrize("step", PATTERNS)
def test_the_patterns_reach_their_step(step):
    assert sum(takes_step(step, PATTERNS[step](np.random.default_rng(seed))) for seed in USUAL_SEEDS) >= 2


@pytest.mark.parametrize(
    "ending",
    ["out[i] = y;", "float4 x = fmax(y, 1); y.s1 += own; out[i] = x + y;"],
    ids=["plain", "one field apart"],
)
def test_fields_are_packed_after_llvm_has_tidied_the_region(ending):
    """By then equal constants are no longer one object. A pack that cannot be converted must not cost the others."""
    source = f"""kernel void k(global float4 *out, global const float4 *in, global float *each, int n) {{
        int i = get_global_id(0);
        if (i >= n * 7) return;
        float own = each[i];
        float4 y = in[i];
        for (int k = 0; k < n; k++) y = y * 0.5f + in[i + k] * in[i + 2 * k + 9];
        {ending}
    }}"""
    assert takes_step("pack-fields", Case(source, [], {"size": (4096,)}, "width=8 tiles=1x1"))
