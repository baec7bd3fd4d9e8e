"""Vector types, structs and private arrays."""

import numpy as np
import pytest
from harness import Guarded, WorkerError
from numpy import int32 as i32
from numpy.testing import assert_array_equal

TYPES = {"char": np.int8, "ushort": np.uint16, "int": i32, "ulong": np.uint64, "float": np.float32, "double": float}
LENGTHS = [2, 3, 4, 8, 16]
COMMON = [("char", 4), ("ushort", 3), ("int", 8), ("ulong", 2), ("float", 3), ("float", 4), ("double", 16)]
VECTORS = [
    pytest.param(name, length, marks=[] if (name, length) in COMMON else pytest.mark.long)
    for name in TYPES
    for length in LENGTHS
]


@pytest.mark.parametrize(("name", "length"), VECTORS)
def test_vector_arithmetic_under_a_divergent_branch(run_each, name, length):
    source = f"""typedef {name}{length} T;
    kernel void k(global T *out, global const T *in, T bias) {{
        int i = get_global_id(0);
        T v = in[i];
        if (i % 3) v = v * ({name})2 + bias; else v.s01 = in[i / 2].s10;
        out[i] = v > ({name})9 ? v - ({name})9 : v;
    }}"""
    values = np.random.default_rng(0).integers(0, 20, (45, length + (length == 3))).astype(TYPES[name])
    out = run_each(source, Guarded(np.zeros_like(values)), Guarded(values), values[7].tobytes())
    expected = values * 2 + values[7]
    expected[::3] = values[::3]
    expected[::3, :2] = values[np.arange(0, 45, 3) // 2, 1::-1]
    assert_array_equal(out[:, :length], np.where(expected > 9, expected - 9, expected)[:, :length])


@pytest.mark.cpu_only
@pytest.mark.parametrize("width", [4, 8, 16])
@pytest.mark.parametrize(("name", "length"), [each for each in VECTORS if each.values[1] > 3])
def test_whole_records_keep_their_order_at_each_width(workers, name, length, width):
    source = f"""kernel void k(global {name}{length} *out, global const {name}{length} *in) {{
        int i = get_global_id(0);
        if (i != 5) out[i] = in[i].s{"0123456789abcdef"[:length][::-1]} + ({name})i;
    }}"""
    values = np.random.default_rng(1).integers(0, 70, (45, length)).astype(TYPES[name])
    expected = values[:, ::-1] + np.arange(45, dtype=values.dtype)[:, None]
    expected[5] = 0
    assert_array_equal(workers[f"width{width}"](source, Guarded(np.zeros_like(values)), Guarded(values)), expected)


@pytest.mark.parametrize("name", TYPES)
def test_the_alignment_of_every_vector_type(run_each, name):
    checks = "".join(
        f"""struct {{ char c; {name}{n} v; }} s{n}; {name}{n} own{n}[2]; local {name}{n} shared{n}[2];
        *out++ = (long4)((char *)&s{n}.v - &s{n}.c, sizeof s{n}.v, (size_t)own{n} % sizeof s{n}.v,
                         (size_t)shared{n} % sizeof s{n}.v);"""
        for n in LENGTHS
    )
    source = f"kernel void k(global long4 *out) {{ out += 5 * get_global_id(0); {checks} }}"
    sizes = np.array([2, 4, 4, 8, 16]) * np.dtype(TYPES[name]).itemsize
    out = run_each(source, np.full((19, 5, 4), -1), local=19)
    assert_array_equal(out, np.tile(np.c_[sizes, sizes, sizes * 0, sizes * 0], (19, 1, 1)))


def test_a_component_chosen_by_each_item(run_each):
    source = """kernel void k(global int4 *out) {
        int i = get_global_id(0);
        int4 v = (int4)(1, 2, 3, 4) * i;
        ((int *)&v)[i % 4] = ((int *)&v)[i / 4 % 4] + 1;
        out[i] = v;
    }"""
    ids = np.arange(50)
    expected = np.outer(ids, [1, 2, 3, 4])
    expected[ids, ids % 4] = expected[ids, ids // 4 % 4] + 1
    assert_array_equal(run_each(source, np.zeros((50, 4), i32)), expected)


def test_reinterpreting_between_lengths(run_each):
    source = """kernel void k(global ulong *out, global const ulong *in) {
        int i = get_global_id(0);
        ushort4 halves = as_ushort4(as_uchar8(in[i]).s10325476).yxwz;
        out[i] = as_ulong(as_float2(halves).yx);
    }"""
    values = np.random.default_rng(0).integers(0, 1 << 64, 77, np.uint64)
    assert_array_equal(run_each(source, np.zeros_like(values), values), values.byteswap())


def test_a_struct_by_value_is_each_items_own_copy(run_each):
    source = """typedef struct { char tag; double weight; short list[4]; int2 pair; } Record;
    kernel void k(global Record *out, char first, Record r, short last) {
        int i = get_global_id(0);
        r.list[i % 3] += i;
        r.tag += first;
        if (i & 1) r.pair.y = last;
        out[i] = r;
    }"""
    record_type = np.dtype([("tag", "i1"), ("weight", "f8"), ("list", "i2", 4), ("pair", "i4", 2)], align=True)
    record = np.array((1, 2.5, [10, 20, 30, 40], [7, 8]), record_type)
    out = run_each(source, np.zeros(37, record_type), np.int8(4), record, np.int16(-6))
    expected, ids = np.full(37, record), np.arange(37)
    expected["list"][ids, ids % 3] += ids
    expected["tag"], expected["pair"][1::2, 1] = 5, -6
    assert_array_equal(out, expected)


def test_structs_passed_and_returned_under_divergence(run_each):
    source = """typedef struct { int key; float weight; uchar bytes[12]; } Item;
    Item lighter(Item a, Item b) { a.bytes[11] = 99; return a.weight < b.weight ? a : b; }
    kernel void k(global Item *out, global const Item *in) {
        int i = get_global_id(0);
        Item best = in[i];
        for (int j = 0; j < i % 5; j++) best = lighter(in[i - j - 1], best);
        out[i] = best;
    }"""
    items = np.zeros(61, [("key", "i4"), ("weight", "f4"), ("bytes", "u1", 12)])
    items["key"], items["weight"] = np.arange(61), np.random.default_rng(0).permutation(61)
    items["bytes"] = np.arange(61 * 12).reshape(61, 12) % 90
    expected = items[[i - i % 5 + items["weight"][i - i % 5 : i + 1].argmin() for i in range(61)]]
    expected["bytes"][expected["key"] != np.arange(61), 11] = 99
    assert_array_equal(run_each(source, Guarded(np.zeros_like(items)), Guarded(items)), expected)


def test_a_packed_struct_and_a_union(run_each):
    source = """typedef struct __attribute__((packed)) { uchar tag; uint word; ushort rest; } Packed;
    kernel void k(global Packed *data) {
        int i = get_global_id(0);
        union { uint word; uchar bytes[4]; ushort halves[2]; } u = {data[i].word};
        u.bytes[i % 4] = data[i].tag;
        data[i].word = u.word;
        data[i].rest = u.halves[i / 4 % 2];
    }"""
    data, ids = np.random.default_rng(0).integers(0, 256, (53, 7), np.uint8), np.arange(53)
    expected = data.copy()
    expected[ids, 1 + ids % 4] = data[:, 0]
    expected[:, 5:] = np.where(ids[:, None] // 4 % 2, expected[:, 3:5], expected[:, 1:3])
    assert_array_equal(run_each(source, Guarded(data)), expected)


def test_private_arrays_with_initialisers(run_each):
    source = """kernel void k(global int *out) {
        int i = get_global_id(0), primes[] = {2, 3, 5, 7, 11}, zeros[40] = {0}, mixed[2][3] = {{i, 1}, {2, -i, 3}};
        char text[] = "cruller";
        primes[i % 5] *= 100;
        zeros[i % 40] = 9;
        out[i] = primes[i % 2] + zeros[i % 3] + mixed[i & 1][i % 3] + text[i % 8];
    }"""
    expected = [
        [2, 3][i % 2] * (100 if i % 5 == i % 2 else 1)
        + 9 * (i % 40 == i % 3)
        + [[i, 1, 0], [2, -i, 3]][i & 1][i % 3]
        + b"cruller\0"[i % 8]
        for i in range(90)
    ]
    assert run_each(source, np.zeros(90, i32)).tolist() == expected


@pytest.mark.parametrize("name", ["char", "int", "double"])
def test_each_item_sorts_a_private_array(run_each, name):
    source = f"""kernel void k(global {name} *rows) {{
        {name} own[13];
        rows += 13 * get_global_id(0);
        for (int i = 0; i < 13; i++) {{
            {name} *place = own + i;
            for (; place > own && place[-1] > rows[i]; place--) *place = place[-1];
            *place = rows[i];
        }}
        for (int i = 0; i < 13; i++) rows[i] = own[i];
    }}"""
    rows = np.random.default_rng(0).integers(-99, 99, (41, 13)).astype(TYPES[name])
    assert_array_equal(run_each(source, rows.copy()), np.sort(rows))


def test_a_list_linked_through_private_memory(run_each):
    source = """typedef struct Node { struct Node *next; int value; } Node;
    kernel void k(global int *out) {
        int i = get_global_id(0), digits = 0;
        Node nodes[6], *head = 0;
        for (int j = 0; j < 6; j++) if (i >> j & 1) { nodes[j] = (Node){head, j + 1}; head = nodes + j; }
        for (; head; head = head->next) digits = digits * 10 + head->value;
        out[i] = digits;
    }"""
    expected = [sum((j + 1) * 10 ** (i % (1 << j)).bit_count() for j in range(6) if i >> j & 1) for i in range(64)]
    assert run_each(source, np.zeros(64, i32)).tolist() == expected


def test_a_loop_that_updates_only_some_components_under_a_condition(run_each):
    source = """kernel void k(global float4 *out, global const float4 *in, int count) {
        int i = get_global_id(0);
        float4 sum = 0;
        for (int j = 0; j < count; j++) {
            float4 d = in[j * 64 + i];
            if (d.x < 4) sum.xyz += d.xyz / d.w;
        }
        out[i] = sum;
    }"""
    values = np.random.default_rng(0).integers(0, 8, (40, 64, 4)).astype(np.float32)
    values[..., 3] = 2
    out = run_each(source, np.ones((64, 4), np.float32), values, i32(40), size=64)
    assert_array_equal(out, (values / 2 * (values[..., :1] < 4)).sum(0) * [1, 1, 1, 0])


LARGE = """kernel void k(global int *out, int step) {
    int own[COUNT], i = get_global_id(0);
    for (int j = 0; j < COUNT; j += step) own[j] = i + j;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = own[i * step];
}"""


@pytest.mark.cpu_only
@pytest.mark.parametrize("source", [LARGE, LARGE.replace("barrier", "(void)")], ids=["barrier", "plain"])
def test_a_private_array_larger_than_a_stack(run_each, source):
    out = run_each(source, np.zeros(4, i32), i32(4096), local=2, options="-DCOUNT=1000000")
    assert_array_equal(out, np.arange(4) * 4097)


@pytest.mark.cpu_only
@pytest.mark.parametrize("local", [None, 1, 2])
def test_a_private_array_that_is_within_the_limit_only_for_few_items(run_each, local):
    source = LARGE.replace("barrier", "(void)")
    out = run_each(source, np.zeros(4, i32), i32(1 << 20), local=local, options="-DCOUNT=50000000")
    assert_array_equal(out, np.arange(4) * ((1 << 20) + 1))


@pytest.mark.cpu_only
def test_private_memory_past_the_limit_is_refused(run_each, device):
    with pytest.raises(WorkerError, match="OUT_OF_RESOURCES"):
        run_each(LARGE, np.zeros(1, i32), i32(4096), local=1, options="-DCOUNT=500000000")
    size = device.max_work_group_size  # above this kernel's own limit, which its private memory lowers
    with pytest.raises(WorkerError, match="INVALID_WORK_GROUP_SIZE"):
        run_each(LARGE, np.zeros(size, i32), i32(4096), local=size, options="-DCOUNT=1000000")


@pytest.mark.parametrize(
    ("real", "bits", "narrow"),
    [
        ("double", "ulong", "uint"),
        ("double", "ulong", "uchar"),
        ("float", "uint", "ushort"),
        ("half", "ushort", "uchar"),
    ],
)
def test_the_low_bits_of_a_sum_are_stored_as_they_are(run_each, real, bits, narrow):
    source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global {narrow} *out, global {real} *x) {{
        size_t i = get_global_id(0); out[i] = as_{bits}(x[i] + x[i + 1]); }}"""
    types = {"half": "f2", "float": "f4", "double": "f8", "uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8"}
    x = np.random.default_rng(0).uniform(1, 100, 41).astype(types[real])
    expected = (x[:-1] + x[1:]).view(types[bits]).astype(types[narrow])
    assert_array_equal(run_each(source, np.zeros_like(expected), x), expected)


def test_doubles_in_packed_structs_are_added_in_place(run_each):
    source = """struct __attribute__((packed)) Entry { double value; int tag; };
    kernel void k(global struct Entry *entries) { entries[get_global_id(0)].value += 7; }"""
    entries = np.zeros(40, [("value", "f8"), ("tag", "i4")])
    entries["value"] = np.arange(40)
    assert_array_equal(run_each(source, entries)["value"], np.arange(40) + 7)
