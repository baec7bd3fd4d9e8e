"""Program binaries, separate compilation and libraries."""

import random
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest

from cruller.frontend.errors import InputError
from cruller.opencl.protocol import BINARY_MAGIC, BINARY_VERSION
from cruller.service.binary import read_binary
from cruller.service.messages import digest, pack, unpack

SAMPLES = Path(__file__).with_name("samples")
TYPE = cl.program_binary_type
CALLER = "int f(int); kernel void k(global int *p) { *p = f(4); }"


def binary_of(program):
    return program.get_info(cl.program_info.BINARIES)[0]


def from_binary(context, binary):
    return cl._cl._Program(context, context.devices, [binary])


def compiled(context, source, headers=(), options=b""):
    program = cl._cl._Program(context, source)
    program.compile(options, None, [(name, cl._cl._Program(context, text)) for name, text in headers])
    return program


def linked(context, *programs, options=b""):
    return cl._cl._Program.link(context, list(programs), options)


@pytest.mark.parametrize("version", range(1, BINARY_VERSION + 1))
def test_a_binary_of_each_version_runs(run, version):
    binary = (SAMPLES / f"version{version}.bin").read_bytes()
    program = from_binary(run.context, binary)
    program._build(options=b"")
    assert list(run(program, np.arange(4, dtype=np.float32) ** 2, np.float32(10))) == [1, 12, 23, 34]
    assert list(read_binary(binary).sources.values()) == [(SAMPLES / "sample.cl").read_bytes()]


def test_a_damaged_or_foreign_binary_is_invalid(run):
    good, generator = binary_of(run.build("kernel void k() {}")), random.Random(2)
    damaged = [b"\x7fELF" + good[4:], good + b"\0", *(good[:size] for size in (1, 8, 47, 48, len(good) - 1))]
    for place in (*range(48), *generator.sample(range(len(good)), 50)):
        damaged.append(good[:place] + bytes([good[place] ^ 1 << generator.randrange(8)]) + good[place + 1 :])
    later = (BINARY_VERSION + 1).to_bytes(4, "little") + good[44:]
    for binary in (*damaged, BINARY_MAGIC + digest(later) + later):
        with pytest.raises(cl.Error, match="INVALID_BINARY"):
            from_binary(run.context, binary)
        with pytest.raises(InputError):
            read_binary(binary)


def test_nonsense_under_a_right_checksum_fails_the_build(run, value):
    good, generator = binary_of(run.build("kernel void k() {}")), random.Random(3)
    flags, bitcode, *rest = unpack(good[48:])
    bodies = [generator.randbytes(size) for size in (0, 7, 8, 64)]
    bodies += [pack([flags, bitcode[:size], *rest]) for size in (0, 4, 100, len(bitcode) // 2)]
    for body in bodies:
        program = from_binary(run.context, BINARY_MAGIC + digest(good[40:48] + body) + good[40:48] + body)
        with pytest.raises(cl.Error, match=r"INVALID_BINARY|BUILD_PROGRAM_FAILURE"):
            program._build(options=b"")
    assert value("6") == 6


def test_objects_and_libraries_link_also_from_binaries(run, device):
    context = run.context
    header = ("deep/scale.h", '#include "factor.h"\ninline int scale(int x) { return FACTOR * x; }')
    headers = [header, ("factor.h", "#define FACTOR 10"), ("factor.h", "#error only the first counts")]
    f = compiled(context, '#include "deep/scale.h"\nint g(int); int f(int x) { return scale(g(x)); }', headers)
    g = compiled(context, "#include <deep/scale.h>\nint g(int x) { return scale(x) + 1; }", headers)
    library = from_binary(context, binary_of(linked(context, f, g, options=b"-create-library")))
    caller = from_binary(context, binary_of(compiled(context, CALLER)))
    program = linked(context, caller, library)
    types = [each.get_build_info(device, cl.program_build_info.BINARY_TYPE) for each in (caller, library, program)]
    assert types == [TYPE.COMPILED_OBJECT, TYPE.LIBRARY, TYPE.EXECUTABLE]
    assert run(program, np.zeros(1, np.int32))[0] == 410
    assert sum(b"int f(" in text or b"int g(" in text for text in read_binary(binary_of(program)).sources.values()) == 3


@pytest.mark.parametrize("definitions", [0, 2])
def test_a_link_needs_one_definition(context, definitions):
    others = [compiled(context, f"int f(int x) {{ return {index}; }}") for index in range(definitions)]
    with pytest.raises(cl.Error, match="LINK_PROGRAM_FAILURE"):
        linked(context, compiled(context, CALLER), *others)


def test_static_functions_of_one_name_stay_apart(run):
    first = compiled(
        run.context, "static int s() { return 1; } int f(int); kernel void k(global int *p) { *p = f(s()); }"
    )
    second = compiled(run.context, "static int s() { return 20; } int f(int x) { return x + s(); }")
    assert run(linked(run.context, first, second), np.zeros(1, np.int32))[0] == 21


@pytest.mark.cpu_only
def test_a_released_binary_of_spirv_still_elects(run):
    """Its kernel stores 7 where OpGroupNonUniformElect holds, which that release made of a narrower ballot."""
    program = from_binary(run.context, (SAMPLES / "version1_election.bin").read_bytes())
    program._build(b"")
    assert run(program, np.ones(32, np.uint32), local=32).tolist() == ([7] + [0] * 15) * 2
