"""A kernel's code grows in proportion to its text, in every tier. The kernel tests run such kernels."""

from textwrap import dedent

import pytest
from harness.programs import load

from cruller.analysis.intervals import changing_loads
from cruller.ir.ops import Op
from cruller.ir.parser import parse_module
from cruller.ir.types import VectorType
from cruller.kernel.request import Machine, Request
from cruller.kernel.sharing import Sharing, find_sharing
from cruller.opencl.abi import Variant, VariantFlag
from cruller.passes.runner import Runner
from cruller.targets.cpu import lower_kernel

TIERS = {"quick": VariantFlag.QUICK, "general": 0, "hot": VariantFlag.HOT | VariantFlag.DISJOINT}
KERNEL = """%s
kernel void k(global uint *out, global int *on, image2d_t image, sampler_t sampler) {
    local uint t[64];
    uint l = get_local_id(0), v = out[l];
    %s
    out[l] = v;
}"""
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
STAGE = f"if (on[$]) {{ t[l] = v; {BARRIER} v += t[(l + $) & 63]; {BARRIER} }}"
LOCK = "if (on[l + $]) { while (atomic_xchg(on, 1)) {} out[$]++; atomic_xchg(on, 0); }"


def repeated(text, count):
    return "\n".join(text.replace("$", str(number)) for number in range(count))


def tree(depth):
    calls = (f"uint f{d + 1}(uint x) {{ return f{d}(f{d}(f{d}(f{d}(x)))); }}" for d in range(depth))
    return "uint f0(uint x) { return (x ^ x >> 7) * 2654435761u + 1; }" + "".join(calls)


def lowered(body, tier="general", before="", **more):
    source, signatures = load(KERNEL % (before, body), "")
    request = Request(source, signatures["k"], Variant(flags=TIERS[tier]), **more)
    return lower_kernel(request, Machine("x86_64", frozenset()), Runner())


def size(kernel):
    return sum(1 for _ in kernel.module.instructions())


@pytest.mark.parametrize("tier", ["quick", "general"])
@pytest.mark.parametrize(
    ("start", "step"),
    [("", STAGE), ("if (l > on[99]) return;", STAGE), ("", LOCK), ("v = sub_group_reduce_add(v);", STAGE)],
    ids=["barriers", "after a return", "locks", "with sub-groups"],
)
def test_conditional_cuts(start, step, tier):
    start = "#pragma OPENCL EXTENSION cl_intel_subgroups : enable\n" * ("sub_group" in start) + start
    small, large = (size(lowered(f"\n{start}{repeated(step, count)}", tier)) for count in (20, 60))
    assert large < 3.5 * small


def test_a_group_that_meets_at_its_joins_takes_no_turns():
    regions = lowered(repeated(STAGE, 25)).regions
    assert len(regions.regions) > 51 and not regions.items_may_part


def test_a_small_kernel_is_cut_only_at_its_barriers_unless_a_test_asks():
    assert len(lowered(repeated(STAGE, 6)).plans) == 13
    assert len(lowered(repeated(STAGE, 6), few_copies=True).plans) == 19


@pytest.mark.parametrize("tier", TIERS)
def test_a_call_tree(tier):
    assert size(lowered("v = f12(v);", tier, tree(12))) < 15000


def test_calls_stay_where_a_request_brings_what_an_earlier_one_found():
    assert size(lowered("v = f7(v);", before=tree(7), sharing=Sharing())) < 15000


@pytest.mark.parametrize("tier", ["general", "hot"])
@pytest.mark.parametrize(
    ("step", "count"),
    [("v += read_imagef(image, sampler, (float2)(v, $)).x;", 81), ("v += 9 * sin(as_float(v) + $);", 200)],
    ids=["images", "maths"],
)
def test_a_builtin_with_many_calls_stays_one_and_runs_in_vectors(step, count, tier):
    kernel = lowered(repeated(step, count), tier)
    versions = [each for each in kernel.callees if any(isinstance(a.type, VectorType) for a in each.arguments)]
    assert [len(each.users) % count for each in versions] == [0]
    assert size(kernel) < 12000


def test_a_function_has_few_versions_however_its_arguments_differ():
    steps = repeated("a = a * b + (c ^ d ^ a >> $);", 9)
    stir = f"uint stir(uint a, uint b, uint c, uint d) {{ {steps} return a; }}"
    calls = (", ".join("v" if bits >> at & 1 else "*on" for at in range(4)) for bits in range(1, 16))
    body = BARRIER + "".join(f"v = stir({each});" for each in calls)
    kernel = lowered(body, before=stir, few_copies=True)
    assert len([each for each in kernel.callees if "stir" in each.name]) == 4


def test_an_ordinary_kernel_keeps_no_call_unless_a_test_asks():
    for few_copies in (False, True):
        callees = lowered("v = f3(v);", before=tree(3), few_copies=few_copies).callees
        assert any("f1" in each.name for each in callees) == few_copies


@pytest.mark.parametrize(
    ("before", "body", "waits"),
    [
        ("", "v = f12(atomic_inc(on));", False),
        ("", "while (f12(atomic_add(on, 0)) != v) {}", True),
        ("uint poll(global int *p) { return f3(f3(f3(atomic_or(p, 0)))); }", repeated("while (poll(on)) {}", 20), True),
    ],
    ids=["counts", "polls", "polls in a large callee"],
)
def test_waits_are_found_without_flattening_a_call_tree(before, body, waits):
    source, signatures = load(KERNEL % (tree(12) + before, body), "")
    assert find_sharing(source.module(["k"]).function("k"), signatures["k"]).may_wait == waits


@pytest.mark.parametrize(("access", "changes"), [("store i32 1, ptr addrspace(3) %p", True), ("", False)])
def test_a_callee_may_write_through_a_pointer_that_it_finds(access, changes):
    module = parse_module(
        dedent(f"""
        define void @callee(ptr %holder) {{
          %p = load ptr addrspace(3), ptr %holder
          %x = load i32, ptr addrspace(3) %p
          {access}
          ret void
        }}
        define void @item(ptr addrspace(3) %shared) {{
          %holder = alloca ptr addrspace(3)
          store ptr addrspace(3) %shared, ptr %holder
          call void @callee(ptr %holder)
          %x = load i32, ptr addrspace(3) %shared
          ret void
        }}
    """)
    )
    item = module.function("item")
    assert changing_loads(item, False, False) == set(item.instructions(Op.LOAD) if changes else ())


@pytest.mark.parametrize(("columns", "is_parted"), [(2, False), (32, True)])
def test_only_a_very_long_run_of_loads_is_parted(columns, is_parted):
    body = repeated("v = v * 31 + on[8 * get_global_id(0) + $];", 8)
    kernel = lowered(body, schedule=f"width=16 tiles={columns}x1")
    assert bool([*kernel.module.instructions(Op.FENCE)]) == is_parted
