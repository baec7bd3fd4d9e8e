"""The variants that a host lacks. They are made once it has ended, so that its next run starts with them."""

from collections.abc import Sequence
from typing import NamedTuple

from cruller.opencl.protocol import Task
from cruller.service.messages import Key, as_number

_MOST_KERNELS = 1024
_MOST_PROGRAM_BYTES = 64 << 20
_FIELDS = 3  # of one wish


class Wish(NamedTuple):
    worth: int  # the nanoseconds of running time that it would have served
    folder: bytes
    key: Key


class Wishes:
    """Past its limits, it forgets what it has heard of longest ago."""

    def __init__(self) -> None:
        self._by_kernel: dict[tuple[bytes, bytes], list[Wish]] = {}
        self._programs: dict[bytes, bytes] = {}

    def replace(self, folder: bytes, kernel_key: Key, program: bytes, fields: Sequence[bytes]) -> None:
        """A kernel's wishes. Its program may be left out once it has been given."""
        identity, place = kernel_key.inputs[0], (folder, bytes(kernel_key))
        if program := self._programs.pop(identity, program):
            self._programs[identity] = program
        self._by_kernel.pop(place, None)
        self._by_kernel[place] = [
            Wish(as_number(worth), folder, kernel_key._replace(task=Task.CODE, inputs=[*kernel_key.inputs, *variant]))
            for worth, *variant in (fields[at : at + _FIELDS] for at in range(0, len(fields), _FIELDS))
        ]
        if len(self._by_kernel) > _MOST_KERNELS:
            del self._by_kernel[next(iter(self._by_kernel))]
        while sum(map(len, self._programs.values())) > _MOST_PROGRAM_BYTES:
            del self._programs[next(iter(self._programs))]

    def requests(self) -> list[list[bytes]]:
        """The fields of a request for each, the most worthwhile first."""
        wishes = sorted((wish for each in self._by_kernel.values() for wish in each), key=lambda wish: -wish.worth)
        programs = self._programs
        return [[folder, bytes(key), programs[key.inputs[0]]] for _, folder, key in wishes if key.inputs[0] in programs]
