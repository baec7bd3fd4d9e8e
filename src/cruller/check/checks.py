"""The checks, and the kinds of finding that each gives."""

CHECKS = {
    "bounds": ("out-of-bounds", "null-pointer", "misaligned", "access-mode"),
    "race": ("race",),
    "barrier": ("barrier-divergence",),
    "uninitialized": ("uninitialized",),
    "arithmetic": ("division-by-zero",),
    "api": ("api-error", "use-after-release", "leak"),
}
KINDS = tuple(kind for kinds in CHECKS.values() for kind in kinds)
WARNINGS = ("api-error", "leak")
# In the setting, beside the checks: writes of one same value race too.
SAME_VALUE = "same-value"


def parse_checks(text: str) -> frozenset[str]:
    """Raises ValueError."""
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if name not in CHECKS:
            raise ValueError(f"there is no check {name[:40]!r}: choose from {', '.join(CHECKS)}")
    return frozenset(names)


def as_setting(checks: frozenset[str], same_value: bool = False) -> str:
    return ",".join([*(name for name in CHECKS if name in checks), *[SAME_VALUE] * same_value])
