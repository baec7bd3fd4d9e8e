"""Derive the maths library's constants and polynomials: python tools/derive_coefficients.py

Each polynomial is fitted by Lawson's iteration (least squares, reweighted until the error is level). Its coefficients
are then rounded one at a time, and those that remain are fitted again to absorb the rounding.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mpmath import mp, mpf

FOLDER = Path(__file__).parent.parent / "src" / "cruller" / "builtins" / "maths"
NODES = 160
REWEIGHTINGS = 24
mp.prec = 320

Curve = Callable[[mpf], mpf]


@dataclass(frozen=True)
class Precision:
    width: int
    digits: int
    suffix: str

    def pick(self, single: float, double: float) -> float:
        return single if self.width == 32 else double

    def round(self, value: mpf) -> mpf:
        with mp.workprec(self.digits):
            return +value

    def literal(self, value: mpf) -> str:
        mantissa, exponent = float(self.round(value)).hex().split("p")
        return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


SINGLE, DOUBLE = Precision(32, 24, "f"), Precision(64, 53, "")


@dataclass(frozen=True)
class Polynomial:
    """P with `terms` coefficients, such that (P - target) * weight is smallest from `low` to `high`."""

    name: str
    meaning: str
    terms: float
    low: mpf
    high: mpf
    target: Curve
    weight: Curve


def per_ulp(value: mpf) -> mpf:
    """The weight that counts an error in last places of `value`."""
    return mp.ldexp(1, -mp.frexp(value)[1])


def of_root(curve: Curve) -> Curve:
    return lambda square: curve(mp.sqrt(square))


def polynomials(precision: Precision) -> Iterator[Polynomial]:
    pick = precision.pick
    # The intervals are a little wide where the argument's reduction is itself rounded.
    reduced, half_turn, quarter_turn = mp.ln2 * 0.5001, (mp.pi * 0.505) ** 2, (mp.pi * 0.255) ** 2
    mantissa = mp.sqrt(0.5) - 1, mp.sqrt(2) - 1
    ratio = (3 - mp.sqrt(8)) ** 2

    yield Polynomial(
        "exp", "exp(x) = 1 + x P(x)", pick(5, 10), -reduced, reduced,
        lambda x: mp.expm1(x) / x, lambda x: x * per_ulp(mp.exp(x)),
    )  # fmt: skip
    yield Polynomial(
        "exp2", "exp2(x) = 1 + x P(x)", pick(5, 10), mpf(-0.5), mpf(0.5),
        lambda x: (2**x - 1) / x, lambda x: x * per_ulp(2**x),
    )  # fmt: skip
    yield Polynomial(
        "expm1", "expm1(x) = x + x^2 P(x)", pick(5, 10), -reduced, reduced,
        lambda x: (mp.expm1(x) - x) / x**2, lambda x: x**2 / mp.expm1(x),
    )  # fmt: skip
    yield Polynomial(
        "sinh", "sinh(x) = x + x^3 P(x^2)", pick(3, 5), mpf(0), reduced**2,
        of_root(lambda x: (mp.sinh(x) - x) / x**3), lambda z: z,
    )  # fmt: skip
    yield Polynomial(
        "cosh", "cosh(x) = 1 + x^2 P(x^2)", pick(3, 5), mpf(0), reduced**2,
        of_root(lambda x: (mp.cosh(x) - 1) / x**2), lambda z: z,
    )  # fmt: skip
    if precision is SINGLE:
        yield Polynomial(
            "log1p", "log1p(x) = x + x^2 P(x)", 8, *mantissa,
            lambda x: (mp.log1p(x) - x) / x**2, lambda x: x**2 * per_ulp(mp.log1p(x)),
        )  # fmt: skip
        yield Polynomial(
            "log2", "log2(1 + x) = x P(x)", 8, *mantissa,
            lambda x: mp.log(1 + x, 2) / x, lambda x: x,
        )  # fmt: skip
    else:
        yield Polynomial(
            "atanh_tail", "2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2)", 7, mpf(0), ratio,
            of_root(lambda x: (2 * mp.atanh(x) - 2 * x - 2 * x**3 / 3) / x**5), lambda z: z**2 / 2,
        )  # fmt: skip
    yield Polynomial(
        "atanh", "2 atanh(x) = 2 x + x^3 P(x^2)", pick(3, 7), mpf(0), ratio,
        of_root(lambda x: (2 * mp.atanh(x) - 2 * x) / x**3), lambda z: z / 2,
    )  # fmt: skip
    yield Polynomial(
        "inverse_cbrt", "1 / cbrt(1 + x) = P(x)", pick(5, 6), *mantissa,
        lambda x: 1 / mp.cbrt(1 + x), lambda x: mp.cbrt(1 + x),
    )  # fmt: skip
    yield Polynomial(
        "wide_sin", "sin(x) = x + x^3 P(x^2) up to pi/2", pick(4, 8), mpf(0), half_turn,
        of_root(lambda x: (mp.sin(x) - x) / x**3), of_root(lambda x: x**3 / mp.sin(x)),
    )  # fmt: skip
    yield Polynomial(
        "sin", "sin(x) = x + x^3 P(x^2) up to pi/4", pick(3, 6), mpf(0), quarter_turn,
        of_root(lambda x: (mp.sin(x) - x) / x**3), of_root(lambda x: x**3 / mp.sin(x)),
    )  # fmt: skip
    yield Polynomial(
        "cos", "cos(x) = 1 + x^2 P(x^2) up to pi/4", pick(4, 7), mpf(0), quarter_turn,
        of_root(lambda x: (mp.cos(x) - 1) / x**2), lambda z: z,
    )  # fmt: skip
    yield Polynomial(
        "asin", "asin(x) = x + x^3 P(x^2) up to 1/2", pick(5, 12), mpf(0), mpf(0.25),
        of_root(lambda x: (mp.asin(x) - x) / x**3), lambda z: z,
    )  # fmt: skip
    yield Polynomial(
        "atan", "atan(x) = x + x^3 P(x^2) up to 1", pick(8, 19), mpf(0), mpf(1),
        of_root(lambda x: (mp.atan(x) - x) / x**3), of_root(lambda x: x**3 / mp.atan(x)),
    )  # fmt: skip
    yield Polynomial(
        "erf", "erf(x) = -expm1(-x P(x))", pick(8, 22), mpf(0), mpf(pick(4, 6)),
        lambda x: -mp.log(mp.erfc(x)) / x, lambda x: x * mp.erfc(x) / mp.erf(x),
    )  # fmt: skip

    centre, end = pick(2, 4), mpf(pick(10.5, 27.5))

    def scaled_erfc(t: mpf) -> mpf:
        x = centre * (1 + t) / (1 - t)
        return mp.erfc(x) * mp.exp(x * x) * (x + centre)

    yield Polynomial(
        "erfc", f"erfc(x) = exp(-x^2) P((x - {centre}) / (x + {centre})) / (x + {centre})", pick(10, 21),
        mpf(-1), (end - centre) / (end + centre), scaled_erfc, lambda t: 1 / scaled_erfc(t),
    )  # fmt: skip
    yield Polynomial(
        "inverse_gamma", "1 / gamma(1 + x) = 1 + x P(x)", pick(8, 16), mpf(-0.5), mpf(0.5),
        lambda x: (mp.rgamma(1 + x) - 1) / x, lambda x: mp.gamma(1 + x),
    )  # fmt: skip
    yield Polynomial(
        "stirling", "gamma(x) = x^(x - 1/2) exp(-x) P(1 / x) from 12", pick(4, 9), mpf(0), mpf(1) / 12,
        lambda u: mp.exp(mp.loggamma(1 / u) + (1 / u - 0.5) * mp.log(u) + 1 / u), lambda u: mpf(0.4),
    )  # fmt: skip


def least_squares(xs: list[mpf], ys: list[mpf], weights: list[mpf], powers: range) -> list[mpf]:
    moments, scaled = [], weights
    for _ in range(2 * powers.stop - 1):
        moments.append((mp.fsum(scaled), mp.fdot(scaled, ys)))
        scaled = [w * x for w, x in zip(scaled, xs, strict=True)]
    normal = mp.matrix([[moments[i + j][0] for j in powers] for i in powers])
    return list(mp.lu_solve(normal, [moments[i][1] for i in powers]))


def fit(polynomial: Polynomial, precision: Precision) -> tuple[list[mpf], mpf]:
    """The rounded coefficients, lowest power first, and their worst weighted error."""
    middle, radius = (polynomial.high + polynomial.low) / 2, (polynomial.high - polynomial.low) / 2
    xs = [middle + radius * mp.cospi(mpf(2 * i + 1) / (2 * NODES)) for i in range(NODES)]
    ys = [polynomial.target(x) for x in xs]
    scales = [abs(polynomial.weight(x)) for x in xs]
    terms = int(polynomial.terms)

    def errors(coefficients: list[mpf]) -> list[mpf]:
        values = [mp.polyval(coefficients, x, asc=True) for x in xs]
        return [abs(value - y) * scale for value, y, scale in zip(values, ys, scales, strict=True)]

    weights = [scale**2 for scale in scales]
    for _ in range(REWEIGHTINGS):
        found = errors(least_squares(xs, ys, weights, range(terms)))
        worst = max(found)
        weights = [weight * error / worst for weight, error in zip(weights, found, strict=True)]

    rounded, rest = [], ys
    for power in range(terms):
        rounded.append(precision.round(least_squares(xs, rest, weights, range(power, terms))[0]))
        rest = [y - rounded[-1] * x**power for x, y in zip(xs, rest, strict=True)]
    return rounded, max(errors(rounded))


def evaluation(literals: list[str]) -> list[str]:
    """Horner's rule. A long polynomial runs its upper terms as two chains in x^2, which halves their latency."""
    lines, plain = [], len(literals) - 1
    if len(literals) < 8 + 2 * literals[0].endswith("f"):
        lines.append(f"real p = {literals[-1]};")
    else:
        plain = 2
        lines.append("real square = x * x;")
        for name, chain in ("p", literals[plain::2]), ("odd", literals[plain + 1 :: 2]):
            lines.append(f"real {name} = {chain[-1]};")
            lines += [f"{name} = mad({name}, square, {literal});" for literal in reversed(chain[:-1])]
        lines.append("p = mad(odd, x, p);")
    return [*lines, *(f"p = mad(p, x, {literal});" for literal in reversed(literals[:plain])), "return p;"]


def pieces(value: mpf, widths: list[int]) -> Iterator[mpf]:
    """Positive parts of so many bits each, which add up to `value`. Being positive, they keep the sign of a zero."""
    for width in widths:
        mantissa, exponent = mp.frexp(value)
        piece = mp.ldexp(mp.floor(mp.ldexp(mantissa, width)), exponent - width)
        value -= piece
        yield piece


def constants(precision: Precision) -> Iterator[str]:
    def define(name: str, value: mpf, form: Precision = precision) -> str:
        return f"#define {name} ({form.literal(value)})"

    yield "// NAME_REST is what rounding took from NAME."
    for name, value in {
        "PI": +mp.pi,
        "INVERSE_PI": 1 / mp.pi,
        "LN2": +mp.ln2,
        "LN10": +mp.ln10,
        "LOG2_E": 1 / mp.ln2,
        "LOG10_E": 1 / mp.ln10,
        "LOG2_10": mp.ln10 / mp.ln2,
        "LOG10_2": mp.ln2 / mp.ln10,
        "TWO_THIRDS": mpf(2) / 3,
        "SQRT_HALF": mp.sqrt(0.5),
        "CBRT2": mp.cbrt(2),
    }.items():
        yield define(name, value)
        if name in ("PI", "LN10", "LOG2_E", "TWO_THIRDS"):
            yield define(f"{name}_REST", value - precision.round(value))

    yield "\n// The product of a HEAD and any exponent is exact."
    for name, value in ("LN2", +mp.ln2), ("LOG10_2", mp.ln2 / mp.ln10):
        (head,) = pieces(value, [int(precision.pick(15, 41))])
        yield define(f"{name}_HEAD", head)
        yield define(f"{name}_TAIL", value - head)

    yield "\n// Pi in parts, for fused multiply-adds, and in short doubles whose products are exact without them."
    for index, piece in enumerate(pieces(+mp.pi, [precision.digits] * 3)):
        yield define(f"PI_PART{index}", piece)
    for index, piece in enumerate(pieces(+mp.pi, [32, 53] if precision is SINGLE else [32, 32, 32, 53])):
        yield define(f"PI_SHORT{index}", piece, DOUBLE)

    yield "\n// The binary digits of 2 / pi, after two words of zeros."
    width, count = precision.width, int(precision.pick(7, 19))
    with mp.workprec(width * (count + 1)):
        digits = int(mp.ldexp(2 / mp.pi, width * count))
    words = [f"0x{digits >> width * i & (1 << width) - 1:0{width // 4}x}" for i in reversed(range(count + 2))]
    rows = [", ".join(words[start : start + 5]) for start in range(0, len(words), 5)]
    yield "#define TWO_OVER_PI_WORDS \\\n    " + ", \\\n    ".join(rows)


def header(precision: Precision) -> str:
    lines = ["// Written by tools/derive_coefficients.py: change that, not this.\n", *constants(precision)]
    for polynomial in polynomials(precision):
        coefficients, error = fit(polynomial, precision)
        lines.append(f"\n// {polynomial.meaning}, to 2^{float(mp.log(error, 2)):.1f}")
        lines.append(f"INLINE real {polynomial.name}_polynomial(real x) {{")
        lines += [f"    {line}" for line in evaluation([precision.literal(value) for value in coefficients])]
        lines.append("}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for each in SINGLE, DOUBLE:
        (FOLDER / f"coefficients_f{each.width}.h").write_text(header(each))
