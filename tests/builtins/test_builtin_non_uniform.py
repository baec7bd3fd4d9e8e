"""Sub-groups of each size, the functions for items that are not all there, and Intel's."""

import numpy as np
import pyopencl as cl
import pytest
from componentwise import PREAMBLE, TYPES

SIZES = [
    *(pytest.param(size, marks=pytest.mark.cpu_only) for size in (4, 16, 64)),
    pytest.param(8, marks=[pytest.mark.long, pytest.mark.cpu_only]),
    pytest.param(32, marks=pytest.mark.long),
]
ITEMS = 150  # no size divides it
OPERATIONS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
LOGICAL = {f"logical_{name}": getattr(np, f"logical_{name}") for name in BITWISE}
FORMS = ("reduce", "scan_inclusive", "scan_exclusive")


def run_calls(run, size, name, calls, share=0.6, result=None):
    """Some items make the calls. Gives the input, the items of each sub-group that do, and a row for each call."""
    random = np.random.default_rng(size)
    x = random.choice([-2, -1, 0, 1, 1, 1, 2], ITEMS).astype(TYPES[name])
    present = (random.random(ITEMS) < share).astype(np.int32)
    stores = "".join(f"out[{at * ITEMS} + i] = {call};" for at, call in enumerate(calls))
    source = f"""{PREAMBLE}__attribute__((intel_reqd_sub_group_size({size})))
    kernel void k(global {result or name} *out, global {name} *in, global int *present) {{
        int i = get_global_id(0), lane = get_sub_group_local_id();
        {name} x = in[i];
        if (present[i]) {{ {stores} }}
    }}"""
    out = np.zeros((len(calls), ITEMS), TYPES[result or name])
    run(source, out, x, present, size=ITEMS, local=ITEMS, options="-cl-std=CL3.0")
    return x, parts(np.flatnonzero(present), size), out


def parts(items, size):
    return [items[items // size == part] for part in np.unique(items // size)]


def collective(form, operation, x):
    least, most = (-np.inf, np.inf) if x.dtype.kind == "f" else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    neutral = {"mul": 1, "min": most, "max": least, "and": -1, "logical_and": 1}.get(operation, 0)
    function = (OPERATIONS | BITWISE | LOGICAL)[operation]
    scan = function.accumulate(x != 0) if operation in LOGICAL else function.accumulate(x, dtype=x.dtype)
    if form == "scan_exclusive":
        return np.array([np.array(neutral).astype(x.dtype), *scan[:-1]])
    return scan if form == "scan_inclusive" else np.full(len(x), scan[-1])


def operations_for(name):
    return OPERATIONS | (BITWISE if name != "float" else {}) | (LOGICAL if name == "int" else {})


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    "name", ["int", *(pytest.param(each, marks=pytest.mark.long) for each in ("float", "ulong", "char"))]
)
def test_arithmetic_among_those_that_are_there(run_each, size, name):
    cases = [
        (FORMS[at % 3], operation)
        for at, operation in enumerate([*operations_for(name), "add", "and"][: 12 if name == "int" else 5])
    ]
    cluster = max(size // 4, 2)
    calls = [f"sub_group_non_uniform_{form}_{operation}(x)" for form, operation in cases]
    x, groups, out = run_calls(run_each, size, name, [*calls, f"sub_group_clustered_reduce_add(x, {cluster})"])
    for items in groups:
        for found, case in zip(out, cases, strict=False):
            np.testing.assert_array_equal(found[items], collective(*case, x[items]), str(case))
        for each in parts(items, cluster):
            np.testing.assert_array_equal(out[-1, each], collective("reduce", "add", x[each]))


@pytest.mark.parametrize("size", SIZES)
def test_votes_and_ballots(run_each, size):
    def mask(lanes):
        return sum(1 << int(lane) for lane in lanes)

    votes = "sub_group_ballot(x > 0)"
    # Each gets the item's lane and value, those of all that are there, the lanes that vote, and the number of lanes.
    cases = {
        "sub_group_elect()": lambda lane, lanes, **_: lane == lanes[0],
        "sub_group_non_uniform_any(x == 2)": lambda xs, **_: 2 in xs,
        "sub_group_non_uniform_all(x != 0)": lambda xs, **_: 0 not in xs,
        "sub_group_non_uniform_all_equal(x > -2 ? 1.f : 0.f)": lambda xs, **_: len(set(xs > -2)) == 1,
        "sub_group_broadcast_first(x + 2)": lambda xs, **_: xs[0] + 2,
        "sub_group_non_uniform_broadcast(x + 2, sub_group_ballot_find_msb(sub_group_ballot(1)))": lambda xs, **_: (
            xs[-1] + 2
        ),
        f"as_ulong({votes}.xy) + as_ulong({votes}.zw)": lambda ayes, **_: mask(ayes),
        f"sub_group_inverse_ballot({votes})": lambda lane, ayes, **_: lane in ayes,
        f"sub_group_ballot_bit_extract({votes}, lane ^ 1)": lambda lane, ayes, **_: lane ^ 1 in ayes,
        "sub_group_ballot_bit_count((uint4)-1)": lambda **_: size,
        f"sub_group_ballot_inclusive_scan({votes})": lambda lane, ayes, **_: sum(ayes <= lane),
        f"sub_group_ballot_exclusive_scan({votes})": lambda lane, ayes, **_: sum(ayes < lane),
        "sub_group_ballot_find_lsb(sub_group_ballot(1))": lambda lanes, **_: lanes[0],
        "as_ulong(get_sub_group_eq_mask().xy)": lambda lane, **_: mask([lane]),
        "as_ulong(get_sub_group_lt_mask().xy)": lambda lane, **_: mask(range(lane)),
        "as_ulong(get_sub_group_le_mask().xy)": lambda lane, **_: mask(range(lane + 1)),
        "as_ulong(get_sub_group_ge_mask().xy)": lambda lane, count, **_: mask(range(lane, count)),
        "as_ulong(get_sub_group_gt_mask().xy)": lambda lane, count, **_: mask(range(lane + 1, count)),
    }
    x, groups, out = run_calls(run_each, size, "int", list(cases), result="ulong")
    for items in groups:
        lanes, count = items % size, min(size, ITEMS - items[0] // size * size)
        known = {"lanes": lanes, "xs": x[items], "ayes": lanes[x[items] > 0], "count": count}
        for found, (call, expected) in zip(out, cases.items(), strict=True):
            assert found[items].tolist() == [int(expected(lane=lane, **known)) for lane in lanes], call


@pytest.mark.parametrize("size", SIZES)
def test_whole_sub_groups_of_each_size(run_each, size):
    calls = [
        "sub_group_reduce_add(x)",
        "sub_group_scan_exclusive_max(x)",
        "get_sub_group_id()",
        "get_max_sub_group_size()",
    ]
    x, groups, out = run_calls(run_each, size, "int", calls, share=1)
    for number, items in enumerate(groups):
        scans = [collective("reduce", "add", x[items]), collective("scan_exclusive", "max", x[items])]
        np.testing.assert_array_equal(out[:, items], [*scans, [number] * len(items), [size] * len(items)])


@pytest.mark.cpu_only
def test_a_shuffle_across_many_registers(run_each):
    x, groups, out = run_calls(run_each, 64, "int", ["sub_group_shuffle(x, (lane + x + 2) % 22)"], share=1)
    for items in groups:
        np.testing.assert_array_equal(out[0, items], x[items][(items % 64 + x[items] + 2) % 22])


@pytest.mark.parametrize("name", ["int", "float"])
def test_a_work_groups_further_operations(run_each, name, sub_group_size):
    operations = [each for each in operations_for(name) if each not in ("add", "min", "max")]
    cases = [(FORMS[at % 3], operation) for at, operation in enumerate(operations + operations[:2])]
    calls = [f"work_group_{form}_{operation}(x{' != 0 ? x : 1' * (operation == 'mul')})" for form, operation in cases]
    x, _, out = run_calls(run_each, sub_group_size, name, calls, share=1)
    for found, (form, operation) in zip(out, cases, strict=True):
        np.testing.assert_array_equal(found, collective(form, operation, x + (x == 0) if operation == "mul" else x))


@pytest.mark.parametrize("size", [8, 32])
def test_intels_shuffles_and_blocks(run_each, device, sub_group_size, size):
    if device.type & cl.device_type.GPU and size != sub_group_size:
        pytest.skip("a GPU has sub-groups of one size")
    source = """__attribute__((intel_reqd_sub_group_size(SIZE)))
    kernel void k(global uint *out, global const uint *in) {
        int first = get_sub_group_id() * 2 * SIZE, lane = get_sub_group_local_id();
        uint2 x = intel_sub_group_block_read2(in + first);
        uint4 moved = (uint4)(intel_sub_group_shuffle(x, SIZE - 1 - lane).y, intel_sub_group_shuffle_xor(x.x, 1),
                              intel_sub_group_shuffle_down(x.x, x.y, 3),
                              intel_sub_group_shuffle_up(x.x, x.y, lane + 1));
        intel_sub_group_block_write4(out + 2 * first, moved);
    }"""
    x, lanes = np.arange(100, 100 + 6 * size, dtype=np.uint32).reshape(3, -1), np.arange(size)
    out = run_each(
        source, np.zeros((3, 4, size), np.uint32), x, size=3 * size, local=3 * size, options=f"-DSIZE={size}"
    )
    assert np.array_equal(out, x[:, [2 * size - 1 - lanes, lanes ^ 1, lanes + 3, [size - 1] * size]])


@pytest.mark.cpu_only
@pytest.mark.parametrize(("order", "pixel"), [("R", 1), ("RGBA", 4)])
def test_intels_blocks_of_images_stay_inside(run, context, queue, order, pixel):
    source = """__attribute__((intel_reqd_sub_group_size(4)))
    kernel void k(global uint *out, read_only image2d_t in, write_only image2d_t copy) {
        uint4 rows = intel_sub_group_block_read4(in, (int2)(-4, -1));
        intel_sub_group_block_write4(out, rows);
        intel_sub_group_block_write2(copy, (int2)(0, 1), rows.s12);
    }"""
    width = 10 if pixel == 1 else 8
    data, format = (
        np.arange(1, 2 * width + 1, dtype=np.uint8).reshape(2, width),
        cl.ImageFormat(getattr(cl.channel_order, order), cl.channel_type.UNORM_INT8),
    )
    source_image, copy = (
        cl.create_image(context, cl.mem_flags.COPY_HOST_PTR, format, (width // pixel, 2), hostbuf=each)
        for each in (data, data * 0)
    )
    out = run(source, np.zeros((4, 4), np.uint32), source_image, copy, size=4, local=4).view(np.uint8)
    pixels = data.reshape(2, -1, pixel)
    expected = pixels[[0, 0, 1, 1]][:, np.arange(-4 // pixel, 12 // pixel).clip(0, pixels.shape[1] - 1)].reshape(4, 16)
    assert np.array_equal(out, expected)
    cl.enqueue_copy(queue, data, copy, origin=(0, 0), region=(width // pixel, 2))
    assert np.array_equal(data, [[0] * width, expected[1, :width]])


@pytest.mark.cpu_only
def test_the_host_is_told_a_kernels_sub_groups(run, device):
    source = "__attribute__((intel_reqd_sub_group_size(8))) kernel void k(global int *p) { *p = get_sub_group_size(); }"
    (kernel,) = run.build(source).all_kernels()
    info = cl.kernel_sub_group_info
    assert kernel.get_sub_group_info(device, info.MAX_SUB_GROUP_SIZE_FOR_NDRANGE, (64,)) == 8
    assert kernel.get_sub_group_info(device, info.SUB_GROUP_COUNT_FOR_NDRANGE, (20,)) == 3
    with pytest.raises(Exception, match=r"requires sub-groups of 128 .* 4, 8, 16, 32, 64"):
        run.build(source.replace("8", "128"))


@pytest.mark.parametrize("tier", ["general", "hot", "width1"])
@pytest.mark.needs("exact lanes")
def test_items_of_different_iterations_do_not_vote_together(workers, tier, sub_group_size):
    source = """#define COUNT sub_group_non_uniform_reduce_add(1)
    bool take_turn(int x, global int *count) {
        if (x != sub_group_broadcast_first(x)) return false;
        *count = COUNT;
        return true;
    }
    kernel void k(global int *out, global const int *in, int rounds) {
        int i = get_global_id(0), x = in[i];
        out += 4 * i;
        for (bool done = false; !done;) if (x == sub_group_broadcast_first(x)) out[0] = COUNT, done = true;
        while (!take_turn(x, out + 1));
        for (int j = 0; j <= x; j++) if (j == x) out[2] = COUNT;
        for (int round = 0; round < rounds; round++) {
            int j = 0;
            do out[3] += COUNT; while (j++ < x);
        }
    }"""
    x = np.random.default_rng(0).integers(0, 4, 21).astype(np.int32)
    out = workers[tier](source, np.zeros((21, 4), np.int32), x, np.int32(3), local=21)
    for items in parts(np.arange(21), sub_group_size):
        for item in items:
            staying = sum((x[items] >= j).sum() for j in range(x[item] + 1))
            assert out[item].tolist() == [(x[items] == x[item]).sum()] * 3 + [3 * staying]
