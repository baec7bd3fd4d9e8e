"""One launch of one kernel, with its data and the right results."""

import json
import zlib
from dataclasses import asdict, dataclass, field

import numpy as np
from harness import Guarded, Local, Window
from harness.arguments import array_of

from random_kernels.datatypes import Type

# Holds results of contracted arithmetic and of maths functions. The model leaves it alone: it is compared between runs.
LOOSE = "loose"
_HEADER = "// launch: "


def initial_value(type, pattern, salt, index):
    """Buffers have no size until the model has run, so their contents are a function of the index."""
    if type.count > 1:
        return tuple(initial_value(type.element, pattern, salt, index * type.count + n) for n in range(type.count))
    noise = (index + salt) * 0x9E3779B97F4A7C15 % 2**64
    noise = (noise ^ noise >> 29) * 0xBF58476D1CE4E5B9 % 2**64
    noise ^= noise >> 32
    if type.is_real:
        return (noise % 4001 - 2000) / 64
    # A ramp is contiguous but for a few places, as a test for contiguity at run time must notice.
    ramp = index + (noise // 32 % 5 - 2 if noise % 23 == 0 else 0)
    return type.wrap({"noise": noise, "small": noise % 7, "ramp": ramp}[pattern])


def argument_of(description, earlier):
    match description:
        case {"local": nbytes}:
            return Local(nbytes)
        case {"bytes": digits}:
            return bytes.fromhex(digits)
        case {"value": value, "scalar": scalar}:
            return np.dtype(Type(scalar).code).type(value)
        case {"inside": name, "offset": offset}:
            return Window(array_of(earlier[name]), offset) if offset else earlier[name]
    type, (start, end) = Type(description["scalar"], description["count"]), description["range"]
    values = [initial_value(type, description["pattern"], description["salt"], index) for index in range(start, end)]
    array = np.array(values, type.code)
    return Guarded(array, description["edge"]) if description["edge"] else array


@dataclass
class Case:
    source: str
    options: str
    size: tuple
    local: tuple | None
    offset: tuple | None
    descriptions: dict  # of the arguments, by name
    checksums: dict = field(default_factory=dict)  # of the buffers after the launch
    expected: dict = field(default_factory=dict)  # the buffers themselves, which are not saved

    def arguments(self):
        """Fresh arguments for a `Runner`, by name."""
        arguments = {}
        for name, description in self.descriptions.items():
            arguments[name] = argument_of(description, arguments)
        return arguments

    def buffers(self, arguments):
        return {name: array_of(arguments[name]) for name, each in self.descriptions.items() if "range" in each}

    def expect(self, buffers):
        self.expected = {name: array for name, array in buffers.items() if name != LOOSE}
        self.checksums = {name: zlib.crc32(array) for name, array in self.expected.items()}

    def run(self, runner, program=None):
        """Each buffer after a launch by a `Runner` or `Worker`. `program` may stand in for the source."""
        arguments, sizes = self.arguments(), {"size": self.size, "local": self.local, "offset": self.offset}
        runner(program or self.source, *arguments.values(), options=self.options, **sizes)
        return self.buffers(arguments)

    def mismatch(self, buffers, peer=None):
        """What is wrong with the result of `run`, or None. `peer` is another such result, which must have its bits."""
        for name, checksum in self.checksums.items():
            if zlib.crc32(buffers[name]) != checksum:
                reference = self.expected or peer
                return _difference(name, buffers[name], reference[name]) if reference else f"{name} is wrong"
        if peer and LOOSE in peer:
            got, wanted = (np.where(np.isnan(each[LOOSE]), np.nan, each[LOOSE]) for each in (buffers, peer))
            if got.tobytes() != wanted.tobytes():
                return _difference(LOOSE, got, wanted)
        return None

    def saved(self):
        """The source, under a comment from which `Case.load` restores the rest."""
        launch = {name: value for name, value in asdict(self).items() if name not in ("source", "expected")}
        return f"{_HEADER}{json.dumps(launch)}\n{self.source}"

    @classmethod
    def load(cls, text):
        header, source = text[text.index(_HEADER) + len(_HEADER) :].split("\n", 1)
        return cls(source, **json.loads(header))


def _difference(name, got, wanted):
    got, wanted = got.ravel(), wanted.ravel()
    wrong = np.flatnonzero(got.view(f"u{got.itemsize}") != wanted.view(f"u{got.itemsize}"))
    first = wrong[:8]
    return f"{name} is wrong in {len(wrong)} of {len(got)} places: {first} hold {got[first]}, not {wanted[first]}"
