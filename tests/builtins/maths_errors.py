"""Measures each maths function's worst error against mpmath. Run as a script, it prints the table in docs/maths.md."""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import mpmath as mp
import numpy as np
from componentwise import REALS, evaluate, random_values
from harness.abilities import flushed, may_be_flushed

ANY = (-math.inf, math.inf)
POSITIVE = (0, math.inf)
COUNT = "an int"


class Function(NamedTuple):
    reference: Callable
    limits: tuple  # in ulp, for half, float and double, from the specification
    domains: tuple = (ANY,)


def _rootn(x, n):
    return mp.nan if n == 0 or (x < 0 and n % 2 == 0) else mp.sign(x) * abs(x) ** (1 / n)


def _exponential(reference):
    """mpmath would work out any power, however long that takes."""
    return lambda x: reference(max(min(x, 2000), -2000))


def _power(x, y):
    return (
        mp.nan
        if x < 0 and not mp.isint(y)
        else (-1 if x < 0 and y % 2 else 1) * _exponential(mp.exp)(y * mp.log(abs(x)))
    )


FUNCTIONS = {
    "acos": Function(mp.acos, (2, 4, 4), ((-1, 1),)),
    "acosh": Function(mp.acosh, (2, 4, 4), ((1, math.inf),)),
    "acospi": Function(lambda x: mp.acos(x) / mp.pi, (2, 5, 5), ((-1, 1),)),
    "asin": Function(mp.asin, (2, 4, 4), ((-1, 1),)),
    "asinh": Function(mp.asinh, (2, 4, 4)),
    "asinpi": Function(lambda x: mp.asin(x) / mp.pi, (2, 5, 5), ((-1, 1),)),
    "atan": Function(mp.atan, (2, 5, 5)),
    "atan2": Function(mp.atan2, (2, 6, 6), (ANY, ANY)),
    "atan2pi": Function(lambda y, x: mp.atan2(y, x) / mp.pi, (2, 6, 6), (ANY, ANY)),
    "atanh": Function(mp.atanh, (2, 5, 5), ((-1, 1),)),
    "atanpi": Function(lambda x: mp.atan(x) / mp.pi, (2, 5, 5)),
    "cbrt": Function(lambda x: mp.sign(x) * mp.cbrt(abs(x)), (2, 2, 2)),
    "cos": Function(mp.cos, (2, 4, 4)),
    "cosh": Function(_exponential(mp.cosh), (2, 4, 4)),
    "cospi": Function(mp.cospi, (2, 4, 4)),
    "erf": Function(mp.erf, (4, 16, 16), ((-30, 30),)),
    "erfc": Function(mp.erfc, (4, 16, 16), ((-30, 30),)),
    "exp": Function(_exponential(mp.exp), (2, 3, 3)),
    "exp10": Function(_exponential(lambda x: 10**x), (2, 3, 3)),
    "exp2": Function(_exponential(lambda x: 2**x), (2, 3, 3)),
    "expm1": Function(_exponential(mp.expm1), (2, 3, 3)),
    "hypot": Function(mp.hypot, (2, 4, 4), (ANY, ANY)),
    "log": Function(mp.log, (2, 3, 3), (POSITIVE,)),
    "log10": Function(mp.log10, (2, 3, 3), (POSITIVE,)),
    "log1p": Function(mp.log1p, (2, 2, 2), ((-1, math.inf),)),
    "log2": Function(lambda x: mp.log(x, 2), (2, 3, 3), (POSITIVE,)),
    "pow": Function(_power, (4, 16, 16), (ANY, ANY)),
    "pown": Function(_power, (4, 16, 16), (ANY, COUNT)),
    "powr": Function(_power, (4, 16, 16), (POSITIVE, ANY)),
    "rootn": Function(_rootn, (4, 16, 16), (ANY, COUNT)),
    "rsqrt": Function(lambda x: 1 / mp.sqrt(x), (1, 2, 2), (POSITIVE,)),
    "sin": Function(mp.sin, (2, 4, 4)),
    "sinh": Function(_exponential(mp.sinh), (2, 4, 4)),
    "sinpi": Function(mp.sinpi, (2, 4, 4)),
    "sqrt": Function(mp.sqrt, (1.5, 3, 0.5), (POSITIVE,)),
    "tan": Function(mp.tan, (2.5, 5, 5)),
    "tanh": Function(_exponential(mp.tanh), (2, 5, 5)),
    "tanpi": Function(lambda x: mp.sinpi(x) / mp.cospi(x) if mp.cospi(x) else None, (2, 6, 6)),
    "tgamma": Function(lambda x: None if x < 0 and mp.isint(x) else mp.gamma(x), (4, 16, 16), ((-200, 200),)),
    # The specification sets no limit. This one is ours, and does not hold near the zeros below -2.
    "lgamma": Function(mp.loggamma, (2, 16, 16), (POSITIVE,)),
}


def arguments(domain, dtype, count, random):
    """A quarter each: any bits, of moderate size, up to where exponentials overflow, and close to where errors peak."""
    if domain is COUNT:
        return np.where(
            random.random(count) < 0.9, random.integers(-40, 40, count), random_values(np.int32, count, random)
        ).astype(np.int32)
    info, many = np.finfo(dtype), 100 * count
    anchors = random.choice([1, -1, 0.5, 2, *(np.pi / 2 * np.arange(1, 9))], many)
    kinds = [
        random_values(dtype, many, random),
        random.standard_normal(many) * 2,
        random.uniform(-1.2, 1.2, many) * info.maxexp * random.choice([1, 0.3, 0.1], many),
        anchors * (1 + random.uniform(-1, 1, many) * 2.0 ** -random.integers(1, info.nmant, many)),
    ]
    low, high = domain
    kinds = [kind.astype(dtype) for kind in kinds]
    mixed = np.concatenate([np.resize(x[(x > low) & (x < high) & (x != 0)], count // 4) for x in kinds])
    return random.permutation(mixed)


def error_in_ulp(found, exact, info):
    """Infinity counts as the number after the largest."""
    if math.isnan(found) or mp.isnan(exact):
        return 0 if math.isnan(found) and mp.isnan(exact) else math.inf
    beyond = mp.ldexp(1, info.maxexp)
    found, exact = (max(min(mp.mpf(value), beyond), -beyond) for value in (found, exact))
    exponent = min(max(mp.frexp(exact)[1] - 1, info.minexp), info.maxexp - 1) if exact else info.minexp
    return float(mp.ldexp(abs(found - exact), info.nmant - exponent))


def _may_vanish(exact, dtype):
    info = np.finfo(dtype)
    return exact is not None and abs(exact) < float(info.smallest_normal) and may_be_flushed(info.smallest_subnormal)


def worst_error(run, name, type, count, prefix="", domains=None):
    """Gives the error, and its arguments."""
    function, random, info = FUNCTIONS[name], np.random.default_rng(list(name.encode())), np.finfo(REALS[type])
    inputs = [flushed(arguments(domain, REALS[type], count, random)) for domain in domains or function.domains]
    (results,) = evaluate(run, {f"{prefix}{name}({', '.join('xy'[: len(inputs)])})": type}, *inputs).values()
    with mp.workprec(100):
        points = list(zip(*(array.tolist() for array in inputs), strict=True))
        exact = [function.reference(*map(mp.mpf, point)) for point in points]
        cases = zip(results.tolist(), exact, points, strict=True)
        cases = (each for each in cases if not (each[0] == 0 and _may_vanish(each[1], REALS[type])))
        return max((error_in_ulp(found, value, info), point) for found, value, point in cases if value is not None)


def main(count):
    import pyopencl as cl
    from harness import Runner, find_device

    run = Runner(cl.CommandQueue(cl.Context([find_device()])))
    print("| Function | `half` | Limit | `float` | Limit | `double` | Limit |\n|---|--:|--:|--:|--:|--:|--:|")
    for name in sorted(FUNCTIONS):
        limits = ["none"] * 3 if name == "lgamma" else FUNCTIONS[name].limits
        cells = [
            f"{worst_error(run, name, type, count)[0]:.2f} | {limit}" for type, limit in zip(REALS, limits, strict=True)
        ]
        print(f"| `{name}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(int(sys.argv[1]))
