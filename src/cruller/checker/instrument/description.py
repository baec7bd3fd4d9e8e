"""What a checked kernel tells the driver about itself, and the code that tells it."""

import ctypes
import json
from collections.abc import Sequence

from cruller.checker.instrument.races import Races
from cruller.checker.instrument.runtime import Runtime, as_number, load_fixed, rarely
from cruller.checker.instrument.segments import Segment
from cruller.frontend.errors import BuildError
from cruller.ir.constants import String
from cruller.ir.types import CONSTANT, GLOBAL, I64, LOCAL
from cruller.ir.values import Variable
from cruller.opencl.checking import (
    ARGUMENTS_SHIFT,
    TRACED_OFFSET_BITS,
    CheckDescription,
    KernelTrait,
    SegmentDescription,
    SiteDescription,
    SiteKind,
)

_MOST_SITES, _MOST_SEGMENTS = 1 << ARGUMENTS_SHIFT, 1 << 63 - TRACED_OFFSET_BITS


def describe_to_driver(runtime: Runtime, segments: Sequence[Segment], races: Races | None, traits: KernelTrait) -> None:
    if len(runtime.sites) > _MOST_SITES or len(segments) > _MOST_SEGMENTS:
        raise BuildError(f"error: the kernel '{runtime.kernel.name}' has too many accesses or variables to be checked")
    head = CheckDescription(traits, len(segments), len(runtime.sites), global_granule=1, local_granule=1)
    if races:
        head.site_bits, head.item_shift = races.site_bits, races.item_shift
        head.releases_shift, head.barriers_shift = races.releases_shift, races.barriers_shift
        head.global_granule, head.local_granule = races.granules[GLOBAL], races.granules[LOCAL]
    data = String(_serialize(head, segments, runtime.sites))
    description = Variable("cruller.checker.description", data.type, data, CONSTANT, read_only=True)
    description.alignment = 8
    runtime.kernel.module.add(description)
    build = runtime.opening
    with rarely(build, build.compare("ne", load_fixed(build, I64, runtime.state_address(build, "describing")), 0)):
        runtime.call(build, SiteKind.DESCRIBE, description)
        build.ret()
    if traits & KernelTrait.TRACES:  # each variant has constants of its own
        described = build.load(I64, runtime.state_address(build, "described"))
        with rarely(build, build.compare("ne", described, as_number(build, description))):
            runtime.call(build, SiteKind.DESCRIBE, description)
            for segment in segments:
                if isinstance(segment.value, Variable) and segment.space != LOCAL:
                    runtime.call(build, SiteKind.PLACE_VARIABLE, segment.number, segment.value)


def _serialize(head: CheckDescription, segments: Sequence[Segment], sites: Sequence[tuple[SiteKind, str]]) -> bytes:
    tables = ctypes.sizeof(SegmentDescription) * len(segments) + ctypes.sizeof(SiteDescription) * len(sites)
    start, texts, offsets = ctypes.sizeof(head) + tables, bytearray(), dict[str, int]()

    def stored(text: str) -> int:
        if text not in offsets:
            offsets[text] = start + len(texts)
            texts.extend(text.encode() + b"\0")
        return offsets[text]

    parts = [bytes(head)]
    for each in segments:
        text = stored(json.dumps(each.facts))
        sizes, uses = (
            (each.size or 0, each.shadow_distance, each.element_size),
            (each.marks, each.is_read, each.is_written),
        )
        parts.append(bytes(SegmentDescription(each.kind, each.argument, each.planes, text, *sizes, *uses)))
    parts += [bytes(SiteDescription(kind, stored(text))) for kind, text in sites]
    return b"".join([*parts, texts])
