"""The variants that a host lacks. They are made once it has ended, so that its next run starts with them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from cruller.opencl.abi import CodeInfo
from cruller.opencl.protocol import RIVAL_WISH_FACTOR, Task
from cruller.service import cache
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

    def variants(self) -> list[list[bytes]]:
        """The fields of a request for each, the most worthwhile first."""
        return self._requests(wish for wish in self._all() if not wish.key.variant.schedule)

    def rivals(self) -> list[list[bytes]]:
        """Likewise, once those variants are made: the schedules that the next run is to time against them."""
        if os.environ.get("CRULLER_TRIALS") == "off":
            return []
        found = ([wish] if wish.key.variant.schedule else _rivals_of(wish) for wish in self._all())
        return self._requests(chain.from_iterable(found))

    def _all(self) -> Iterator[Wish]:
        return chain.from_iterable(self._by_kernel.values())

    def _requests(self, unsorted: Iterable[Wish]) -> list[list[bytes]]:
        wishes, programs = sorted(unsorted, key=lambda wish: -wish.worth), self._programs
        return [[folder, bytes(key), programs[key.inputs[0]]] for _, folder, key in wishes if key.inputs[0] in programs]


def _rivals_of(wish: Wish) -> Iterator[Wish]:
    if not (results := cache.results_of(os.fsdecode(wish.folder), bytes(wish.key))):
        return
    cost, (program, kernel, _, arguments) = CodeInfo.from_buffer_copy(results[0]).next_build_time, wish.key.inputs
    for place, schedule in enumerate(results[1].splitlines()[1:], 1):
        if (worth := wish.worth // place) * RIVAL_WISH_FACTOR >= cost:
            variant = wish.key.variant
            variant.schedule = schedule
            yield Wish(worth, wish.folder, wish.key._replace(inputs=[program, kernel, bytes(variant), arguments]))
