"""The sRGB curve, as tables of floats. Kernels and the driver's fills use the same ones."""

import struct

_STEPS = 255


def _linear(encoded: float) -> float:
    return encoded / 12.92 if encoded <= 0.04045 else float(((encoded + 0.055) / 1.055) ** 2.4)


def linear_values() -> bytes:
    """What each byte stands for."""
    return struct.pack(f"<{_STEPS + 1}f", *(_linear(byte / _STEPS) for byte in range(_STEPS + 1)))


def least_values() -> bytes:
    """For each byte, the least linear value that is rounded to it."""
    return struct.pack(f"<{_STEPS + 1}f", 0, *(_linear((byte + 0.5) / _STEPS) for byte in range(_STEPS)))
