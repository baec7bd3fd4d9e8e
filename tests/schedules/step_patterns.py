"""For some steps, a maker of random kernels that they apply to, or must just not apply to."""

from typing import NamedTuple

import numpy as np

ROOM = 1 << 14  # elements of a buffer


class Case(NamedTuple):
    source: str
    arguments: list
    launch: dict
    schedule: str = ""


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def lanes(random):
    return f"width={pick(random, 4, 8, 16)} tiles={pick(random, '1x1', '1x1', '2x1', '1x2', '3x2', '4x1,items')}"


def floats(random):
    return random.uniform(-2, 2, ROOM).astype(np.float32)


def guarded(random):
    """Tests of ids with terms and bounds that wrap, in kernels with and without barriers."""
    dimensions = int(random.integers(1, 4))
    local = tuple(pick(random, 1, 2, 5, 16, 40) if axis == 0 else pick(random, 1, 3, 4) for axis in range(dimensions))
    size = tuple(each * int(random.integers(1, 5)) for each in local)
    has_barrier = random.integers(2)
    numbers = [pick(random, 0, 1, 3, 7, 20, -1, -9, 2**31 - 5, -(2**31), -(2**31) + 6) for _ in range(2)]
    numbers += [int(random.integers(-3, 30)) for _ in range(2)]

    def test():
        type, query = pick(random, "int", "int", "uint", "long", "ulong"), pick(random, "global", "global", "local")
        term = f"{pick(random, '+', '-')} {pick(random, *'abcd0')}"
        value = f"({type})((uint)get_{query}_id({random.integers(dimensions)}) {term})"
        sides = [value, f"({type}){pick(random, *'abcd', '(c + d)', '9')}"][:: pick(random, 1, -1)]
        return f" {pick(random, '<', '<', '<=', '>', '>=', '==', '!=')} ".join(sides)

    def statement(mark):
        condition = pick(random, " && ", " && ", " && ", " || ").join(test() for _ in range(random.integers(1, 3)))
        return f"if ({pick(random, '', '', '', '!')}({condition})) out[get_global_linear_id()] += {mark};"

    body = statement(1)
    if has_barrier:
        body = f"for (int r = 0; r < 3; r++, c += 2) {{ {body} barrier(CLK_GLOBAL_MEM_FENCE); }} {statement(16)}"
    # The numbers come in a struct half of the time, so that the hot variant does not know them.
    head = "int a, int b, int c, int d) {"
    if in_struct := random.integers(2):
        head = "Numbers given) { int a = given.a, b = given.b, c = given.c, d = given.d;"
    source = f"typedef struct {{ int a, b, c, d; }} Numbers; kernel void k(global int *out, {head} {body} }}"
    offset = tuple(pick(random, 0, 0, 3, 2**31 - 9) for _ in size)
    arguments = [
        np.zeros(ROOM * 2, np.int32),
        *([np.int32(numbers).tobytes()] if in_struct else map(np.int32, numbers)),
    ]
    return Case(
        source, arguments, {"size": size, "local": local, "offset": offset}, pick(random, "width=1", "", lanes(random))
    )


def small_groups(random):
    dimensions = int(random.integers(1, 4))
    local = tuple(pick(random, 1, 1, 1, 2, 3) for _ in range(dimensions))
    size = tuple(each * int(random.integers(1, 2 + 900 ** (1 / dimensions) // each)) for each in local)
    queries = ("local_id", "group_id", "num_groups", "local_size", "enqueued_local_size", "global_id")
    terms = [f"hash = hash * 31 + get_{query}({axis});" for query in queries for axis in range(3) if random.integers(2)]
    barrier = "barrier(CLK_GLOBAL_MEM_FENCE);" * bool(max(local) == 1 or random.integers(4) == 0)
    source = f"""kernel void k(global uint *out) {{
        uint hash = 1 + get_local_linear_id() + get_group_id(0);
        {" ".join(terms)}
        out[get_global_linear_id()] += hash;
        {barrier}
        out[get_global_linear_id()] *= 3;
    }}"""
    launch = {"size": size, "local": local, "offset": tuple(pick(random, 0, 5) for _ in size)}
    return Case(source, [np.zeros(ROOM, np.uint32)], launch, pick(random, "", lanes(random)))


def records(random):
    """Vector types, mostly through the same operations in each field, under branches and in loops."""
    count = pick(random, 2, 4, 4, 8)
    type, turned = f"float{count}", "s" + "".join(map(str, random.permutation(count)))
    operands = ("x", "y", "in[i + 3]", "in[at + j]", "in[j]", "0.75f", "own", "(float)get_global_id(1)")

    def update():
        target, first, second = pick(random, "x", "y"), pick(random, *operands), pick(random, *operands)
        plain = (f"{target} = {target} * {first} + {second};", f"{target} -= {first};", f"x = fmax(y, {first});")
        return pick(random, *plain, *plain, f"{target} = {target}.{turned};", f"{target}.s1 += own;", "own += x.s0;")

    def statement():
        around = ("", "", "if (own > 0)", "if (n > 2)", "if (get_global_id(1) & 1)", "for (j = 0; j < n; j++)")
        return f"{pick(random, *around, 'for (j = 0; j < (i & 3); j++)')} {{ {update()} {update()} }}"

    source = f"""kernel void k(global {type} *out, global const {type} *in, global const float *each, int n) {{
        int at = get_global_id(0), i = get_global_linear_id(), j = 0;
        if (at >= n * 7) return;
        float own = each[i];
        {type} x = in[i], y = in[at];
        for (int k = 0; k < n; k++) y = y * 0.5f + in[at + k] * in[at + 2 * k + 9];
        {" ".join(statement() for _ in range(random.integers(1, 4)))}
        out[i] = x + y;
    }}"""
    arguments = [floats(random), floats(random), floats(random), np.int32(random.integers(1, 9))]
    launch = {"size": (int(random.integers(20, 70)), int(random.integers(1, 6)))}
    return Case(source, arguments, launch, f"dimension=0 {lanes(random)}")


def sums(random):
    """Many unrolled sums that take turns, around writes to what they read."""
    count, steps = pick(random, 20, 36), pick(random, 5, 8)
    lines = [f"float s{at} = {at};" for at in range(count)]
    for step in range(steps):
        lines += [f"float x{step} = data[{step} * 128 + i];"]
        lines += [f"s{at} += x{step} * weights[{step * count + at}];" for at in random.permutation(count)]
    lines += [
        f"data[{random.integers(steps)} * 128 + i] = s0;",
        *(f"out[{at} * 128 + i] = s{at};" for at in range(count)),
    ]
    source = f"""kernel void k(global float *out, global float *data, global const float *weights) {{
        int i = get_global_id(0); {" ".join(lines)} }}"""
    return Case(source, [floats(random) for _ in range(3)], {"size": (100,)}, f"tiles={pick(random, '1x1', '2x1')}")


def own_loop(random):
    """Ordered sums beside updates of records, some of which reach into other iterations."""
    index, reach = pick(random, "int", "int", "uint", "long"), pick(random, 0, 0, 0, 0, 1, -1)
    space = pick(random, "own", "(table + get_global_id(0) * 100)")
    carried = (
        "sum += d * d;",
        "total.xyz -= (float3)(d, e, r.z) * e;",
        "if (e > 0) sum = fmax(sum, e); else count += j;",
        "sum = sum * 0.5f + last; last = e;",
        "count += e > d;",
    )
    source = f"""typedef struct {{ float x, y, z, w, f; }} Record;
    kernel void k(global float4 *out, global Record *table, global const float *in, {index} start, {index} end) {{
        Record own[100];
        for (int j = 0; j < 100; j++) own[j] = table[get_global_id(0) * 100 + j];
        float sum = 0, last = 1, d = 0; float4 total = 0; int count = 0;
        for ({index} j = start; j {pick(random, "<", "<", "!=")} end; j++) {{
            Record r = {space}[j + 1];
            d = r.x * r.y - in[j] + r.f;
            if (d > {pick(random, -9, 0, 1)}) {{
                float e = sqrt(fabs(d)) * r.z + r.w / (2 + r.x * r.x)
                    - in[{pick(random, "7", "2 * j", "(int)fabs(d)")}];
                {" ".join(pick(random, *carried) for _ in range(2))}
                {space}[j + 1 + {reach}].f += e;
            }}
        }}
        for (int j = 0; j < 100; j++) total.w += own[j].f * j;
        out[get_global_id(0)] = total + (float4)(sum, last, count, d);
    }}"""
    start, length = int(random.integers(5)), pick(random, 0, 3, 8, 16, 32, 37, 64, 90)
    bounds = [{"int": np.int32, "uint": np.uint32, "long": np.int64}[index](each) for each in (start, start + length)]
    return Case(source, [*(floats(random) for _ in range(3)), *bounds], {"size": (3,)}, "width=1")


PATTERNS = {
    "clip-to-guards": guarded,
    "merge-groups": small_groups,
    "pack-fields": records,
    "order-by-chains": sums,
    "loop-lanes": own_loop,
}
