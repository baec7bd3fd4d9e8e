"""The compiler's settings, as the host's environment has them at the time of a request."""

from collections.abc import Mapping
from typing import NamedTuple

from cruller.frontend.errors import BuildError
from cruller.opencl.abi import VECTOR_WIDTHS


class Settings(NamedTuple):
    width: int = 0  # 0 lets the target choose
    schedule: str = ""
    strict: bool = False  # no fallback to width 1, and the IR is verified after every pass
    few_copies: bool = False
    is_large: bool = False
    passes: str = ""
    seconds: int = 120  # for one request
    megabytes: int = 4096  # for each of the compiler's processes


def positive(environment: Mapping[str, str], name: str, default: int) -> int:
    text = environment.get(name)
    if not text:
        return default
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise BuildError(f"error: {name} is {text[:40]!r}, but must be a whole number from 1 to 999999999")
    return int(text)


def read_settings(environment: Mapping[str, str]) -> Settings:
    """Raises BuildError."""
    default, width = Settings(), environment.get("CRULLER_VECTOR_WIDTH") or "0"
    if width not in map(str, (0, *VECTOR_WIDTHS)):
        raise BuildError(
            f"error: CRULLER_VECTOR_WIDTH is {width[:40]!r}, but must be one of {str(VECTOR_WIDTHS)[1:-1]}"
        )
    return Settings(
        int(width),
        schedule=environment.get("CRULLER_SCHEDULE", ""),
        strict=environment.get("CRULLER_STRICT", "") not in ("", "0"),
        few_copies=environment.get("CRULLER_FEW_COPIES", "") not in ("", "0"),
        is_large=environment.get("CRULLER_LARGE_LAUNCHES", "") not in ("", "0"),
        passes=environment.get("CRULLER_PASSES", ""),
        seconds=positive(environment, "CRULLER_BUILD_SECONDS", default.seconds),
        megabytes=positive(environment, "CRULLER_BUILD_MEGABYTES", default.megabytes),
    )
