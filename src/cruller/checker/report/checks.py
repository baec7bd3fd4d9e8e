"""The checks, and the kinds of finding that each gives."""

from collections.abc import Iterable

from cruller.opencl.checking import Check

CHECKS = {
    "bounds": ("out-of-bounds", "null-pointer", "misaligned", "access-mode"),
    "race": ("race", "restrict"),
    "barrier": ("barrier-divergence",),
    "uninitialized": ("uninitialized",),
    "arithmetic": ("division-by-zero",),
    "unordered": ("unordered",),
    "mapped": ("mapped",),
    "portability": ("portability",),
    "api": ("api-error", "argument-type", "use-after-release", "leak"),
    "numeric": ("nan", "overflow"),
}
DEFAULT = "default"
DEFAULT_CHECKS = frozenset(CHECKS) - {"numeric"}
KINDS = tuple(kind for kinds in CHECKS.values() for kind in kinds)


def parse_checks(names: str | Iterable[str]) -> frozenset[str]:
    """In one text they have commas between them. Raises ValueError."""
    chosen = {name.strip() for name in (names.split(",") if isinstance(names, str) else names)}
    if unknown := sorted(chosen.difference(CHECKS, [DEFAULT])):
        raise ValueError(f"there is no check {unknown[0][:40]!r}: choose from {', '.join(CHECKS)} and {DEFAULT}")
    return frozenset(chosen - {DEFAULT} | (DEFAULT_CHECKS if DEFAULT in chosen else set()))


def as_flags(checks: Iterable[str], same_value: bool = False) -> Check:
    return Check(sum(Check[name.upper()] for name in checks) + Check.SAME_VALUE * same_value)
