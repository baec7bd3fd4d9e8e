"""The scalar and vector types of OpenCL C."""

from dataclasses import dataclass

import numpy as np

_CODES = dict(char="b", uchar="B", short="h", ushort="H", int="i", uint="I", long="q", ulong="Q", float="f", double="d")


@dataclass(frozen=True)
class Type:
    scalar: str
    count: int = 1

    def __str__(self):
        return self.scalar + (str(self.count) if self.count > 1 else "")

    def __mul__(self, count):
        return Type(self.scalar, count)

    @property
    def element(self):
        return Type(self.scalar)

    @property
    def code(self):
        """The element's letter in `struct` and NumPy."""
        return _CODES[self.scalar]

    @property
    def bits(self):
        return 8 * np.dtype(self.code).itemsize

    @property
    def is_real(self):
        return self.code in "fd"

    @property
    def is_integer(self):
        return self.count == 1 and not self.is_real

    @property
    def signed(self):
        return self.code.islower()

    @property
    def unsigned(self):
        return Type("u" + self.scalar.removeprefix("u"), self.count)

    @property
    def low(self):
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self):
        return self.low + (1 << self.bits) - 1

    def wrap(self, number):
        return (number - self.low) % (1 << self.bits) + self.low


CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG, FLOAT, DOUBLE = map(Type, _CODES)
NARROW = (CHAR, UCHAR, SHORT, USHORT)
WIDE = (INT, UINT, LONG, ULONG)
