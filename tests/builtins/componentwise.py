"""Evaluates OpenCL C expressions on arrays, as scalars or as vectors."""

import numpy as np
from harness.abilities import flushed, may_be_flushed

INTEGERS = {
    **{"char": np.int8, "uchar": np.uint8, "short": np.int16, "ushort": np.uint16},
    **{"int": np.int32, "uint": np.uint32, "long": np.int64, "ulong": np.uint64},
}
REALS = {"half": np.float16, "float": np.float32, "double": np.float64}
TYPES = INTEGERS | REALS
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}
PREAMBLE = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"


def evaluate(run, expressions, *inputs, lanes=1, options=""):
    """`expressions` maps each one, over x, y, z and w, to its element type. `#` stands for the vector's width.

    It may assign to `second`, of x's type, and to `number`, an int.
    """
    count, suffix = len(inputs[0]), str(lanes) if lanes > 1 else ""
    items = -(-count // lanes)
    places = [(f"{lanes} * i + {lane}", f".s{lane:x}" if suffix else "") for lane in range(lanes)]
    parameters, lines = [], [f"size_t i = get_global_id(0); {NAMES[inputs[0].dtype]}# second; int# number;"]
    for name, array in zip("xyzw", inputs, strict=False):
        parameters.append(f"global {NAMES[array.dtype]} *{name}s")
        lines.append(f"{NAMES[array.dtype]}# {name} = {{{', '.join(f'{name}s[{at}]' for at, _ in places)}}};")
    for index, (expression, type) in enumerate(expressions.items()):
        parameters.append(f"global {type} *out{index}")
        lines.append(f"{type}# r{index} = ({expression});")
        lines += [f"out{index}[{at}] = r{index}{component};" for at, component in places]
    outputs = [np.zeros(items * lanes, TYPES[type]) for type in expressions.values()]
    body = "\n".join(lines).replace("#", suffix)
    source = f"{PREAMBLE}kernel void k({', '.join(parameters)}) {{\n{body}\n}}"
    padded = [np.resize(array, items * lanes) for array in inputs]
    run(source, *padded, *outputs, size=items, options=f"-cl-std=CL3.0 {options}")
    return {expression: output[:count] for expression, output in zip(expressions, outputs, strict=True)}


def check(run, expectations, *inputs, lanes=1, options=""):
    """`expectations` maps each expression to its exact values. Zeros must agree in sign, and NaNs need not."""
    types = {expression: NAMES[values.dtype] for expression, values in expectations.items()}
    for expression, found in evaluate(run, types, *inputs, lanes=lanes, options=options).items():
        wanted = expectations[expression]
        wrong = np.flatnonzero(~same(found, wanted))
        examples = [([array[at] for array in inputs], found[at], wanted[at]) for at in wrong[:3]]
        assert not examples, f"{expression}: {len(wrong)} wrong, such as (arguments, found, wanted) {examples}"


def same(found, wanted):
    is_equal = (found == wanted) & (np.signbit(found) == np.signbit(wanted))
    return is_equal | ((found != found) & (wanted != wanted)) | (may_be_flushed(wanted) & (found == 0))


def special_values(dtype):
    if np.issubdtype(dtype, np.integer):
        info = np.iinfo(dtype)
        values = [0, 1, 2, 3, -1, -2, info.min, info.min + 1, info.max, info.max - 1, info.max // 2, info.max // 2 + 1]
        return wrapped(values, dtype)
    info = np.finfo(dtype)
    below_half = np.nextafter(dtype(0.5), dtype(0))
    values = [0, info.smallest_subnormal, info.smallest_normal, below_half, 0.5, 1, 1.5, 2, 2.5, 3, info.max, np.inf]
    return flushed(np.array([*values, *(-float(value) for value in values), np.nan], dtype))


def random_values(dtype, count, random):
    """Any bits, with every magnitude about as likely."""
    values = random.integers(0, 256, count * np.dtype(dtype).itemsize, np.uint8).view(dtype)
    if np.issubdtype(dtype, np.integer):
        return values >> (random.integers(0, 8 * values.itemsize, count) * random.integers(0, 2, count)).astype(dtype)
    return flushed(np.where(np.isnan(values), dtype(np.nan), values))


def samples(*dtypes, count=500):
    """An array for each type: every combination of special values, then random ones."""
    random, grids = np.random.default_rng(len(dtypes)), np.meshgrid(*map(special_values, dtypes))
    return [np.concatenate([grid.ravel(), random_values(grid.dtype.type, count, random)]) for grid in grids]


def wrapped(values, dtype):
    """Python's integers, modulo the type's range."""
    return np.array([int(value) % (1 << 64) for value in values], np.uint64).astype(dtype)


def saturated(values, dtype):
    info = np.iinfo(dtype)
    return np.array([min(max(value, info.min), info.max) for value in values], dtype)
