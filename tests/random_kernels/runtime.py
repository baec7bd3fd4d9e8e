"""What the model's code calls. Whatever OpenCL leaves undefined, or to the device, raises `Undefined`."""

import struct
from itertools import accumulate
from operator import itemgetter  # noqa: F401
from typing import NamedTuple

MAX_INDEX = 70_000


class Undefined(Exception):
    statement = None  # the model fills this in


def within(value, low, high):
    if not low <= value <= high:
        raise Undefined(f"{value} is outside {low}..{high}")
    return value


def clamp(value, low, high):
    return min(max(value, within(low, low, high)), high)


def divide(left, right, high):
    """Quotient and remainder, rounded towards zero."""
    if right == 0:
        raise Undefined("division by zero")
    quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return within(quotient, quotient, high), left - quotient * right


def rotate(value, count, bits):
    value, count = value % (1 << bits), count % bits
    return value << count | value >> bits - count


def round_double(value):
    if value:
        within(abs(value), 1e-30, 1e30)  # devices differ on denormals and on the bits of a NaN
    return value


def round_float(value):
    return reinterpret(round_double(value), "f", "f")


def reinterpret(value, source, target):
    result = struct.unpack(target, struct.pack(source, *(value if isinstance(value, tuple) else [value])))
    return result if len(result) > 1 else result[0]


def shuffle(value, mask):
    return tuple(value[position % len(value)] for position in mask)


def with_components(value, positions, components):
    changes = dict(zip(positions, components if len(positions) > 1 else [components], strict=True))
    return tuple(changes.get(position, old) for position, old in enumerate(value))


class Moment(NamedTuple):
    """When an access happens, as far as barriers order the accesses of one address space."""

    item: int
    group: int
    sub_group: int
    group_barriers: int = 0
    sub_group_barriers: int = 0

    def follows(self, other):
        if self.group != other.group:
            return False
        if self.item == other.item or self.group_barriers > other.group_barriers:
            return True
        return self.sub_group == other.sub_group and self.sub_group_barriers > other.sub_group_barriers


class Memory:
    """Global or local memory, by element. It has no size of its own, but records the range that was touched."""

    def __init__(self, space, initial, low=-MAX_INDEX, high=MAX_INDEX):
        self.space, self.initial, self.limits = space, initial, (low, high)
        self.values, self.accesses = {}, {}

    def _access(self, item, index, kind):
        """Accesses of one kind commute, except for writes."""
        now, kinds = item.moments[self.space], self.accesses.setdefault(within(index, *self.limits), {})
        for other, moments in kinds.items():
            if (other != kind or kind == "write") and not all(map(now.follows, moments)):
                raise Undefined(f"a race between {kind} and {other}")
        if kind == "write":
            kinds.clear()
        kinds.setdefault(kind, set()).add(now)

    def _value(self, index):
        if index not in self.values:
            if self.initial is None:
                raise Undefined("a read of unset memory")
            self.values[index] = self.initial(within(index, *self.limits))
        return self.values[index]

    def load(self, item, index):
        self._access(item, index, "read")
        return self._value(index)

    def store(self, item, index, value):
        self._access(item, index, "write")
        self.values[index] = value

    def atomic(self, item, index, kind, change):
        self._access(item, index, kind)
        old = self._value(index)
        self.values[index] = change(old)
        return old

    def load_vector(self, item, position, count):
        return tuple(self.load(item, position * count + n) for n in range(count))

    def store_vector(self, item, position, vector):
        for n, value in enumerate(vector):
            self.store(item, position * len(vector) + n, value)


class Input(Memory):
    """Nobody writes it, so nothing races."""

    def load(self, item, index):
        return self._value(index)


class Shifted:
    """A pointer into the middle of another memory."""

    def __init__(self, memory, shift):
        self.memory, self.shift = memory, shift

    def load(self, item, index):
        return self.memory.load(item, within(index, 0, MAX_INDEX) + self.shift)

    def store(self, item, index, value):
        self.memory.store(item, within(index, 0, MAX_INDEX) + self.shift, value)


class Private:
    """Private memory, by byte; None is unset. An address is a `struct` format and an offset."""

    def __init__(self, contents):
        self.bytes = list(contents)

    def load(self, item, format, offset):
        size = struct.calcsize(format)
        found = self.bytes[offset : offset + size]
        if None in found:
            raise Undefined("a read of unset memory")
        return reinterpret(tuple(found), f"{size}B", format)

    def store(self, item, format, offset, value):
        packed = struct.pack(format, *(value if isinstance(value, tuple) else [value]))
        self.bytes[offset : offset + len(packed)] = packed


def collective(name, values, type):
    """What each item gets from a work-group or sub-group function, given what each brought."""
    if name.startswith("broadcast"):
        return [values[0]] * len(values)
    if name in ("any", "all"):
        return [int((any if name == "any" else all)(values))] * len(values)
    form, _, operation = name.rpartition("_")
    combine, identity = {
        "add": (lambda left, right: type.wrap(left + right), 0),
        "min": (min, type.high),
        "max": (max, type.low),
    }[operation]
    running = list(accumulate(values, combine, initial=identity))
    return {"reduce": running[-1:] * len(values), "scan_inclusive": running[1:], "scan_exclusive": running[:-1]}[form]
