"""Answers one request of the driver."""

import ctypes
import os
import time
from collections.abc import Iterator, Sequence

from cruller.frontend.errors import BuildError, InputError, OptionError
from cruller.frontend.signature import Signature
from cruller.opencl import protocol
from cruller.opencl.abi import VariantFlag
from cruller.opencl.checking import Check
from cruller.opencl.protocol import Status, Task
from cruller.passes.runner import Runner
from cruller.records import replace
from cruller.service import programs, translation
from cruller.service.binary import Binary, BinaryType, Built, identity, read_binary
from cruller.service.executable import Executable
from cruller.service.messages import Answer, Key
from cruller.service.settings import Settings
from cruller.service.target_words import is_gpu, sub_group_sizes_of
from cruller.service.targets import read_target

_HOT_OVER_WARM = 3  # the time that a hot variant usually takes to make
_OPEN_PROGRAMS = 8
_OPEN_TEXT_BYTES = 64 << 20
_STATUSES: dict[type, Status] = {OptionError: Status.INVALID_OPTIONS, InputError: Status.INVALID_INPUT}
# As the API numbers them.
_ACCESS = {"read_only": 0x11A0, "write_only": 0x11A1, "read_write": 0x11A2, "none": 0x11A3}
_QUALIFIERS = {"const": 1, "restrict": 2, "volatile": 4, "pipe": 8}

_open: dict[tuple[bytes, Settings], Executable] = {}  # the most recently used comes last


def answer(key: Key, attachment: bytes, settings: Settings, scalar: bool) -> Answer:
    """`scalar` asks for code at width 1. A fault of the user's is an answer; one of ours is an exception.

    The attachment is the binary to make code from, or for a build the translation that another process has made.
    """
    try:
        if key.task is Task.CODE:
            return _code(key, attachment, settings, scalar)
        return _program(key, attachment, settings)
    except BuildError as error:
        return Answer(_STATUSES.get(type(error), Status.FAILED), f"{str(error).rstrip()}\n")


def open_programs() -> list[bytes]:
    return [program for program, _ in _open]


def _executable(data: bytes, settings: Settings) -> Executable:
    name = identity(data), settings
    executable = _open.pop(name, None) or Executable(read_binary(data), settings)
    while len(_open) >= _OPEN_PROGRAMS or sum(len(each.source.text) for each in _open.values()) > _OPEN_TEXT_BYTES:
        del _open[next(iter(_open))]
    _open[name] = executable
    return executable


def _code(key: Key, attachment: bytes, settings: Settings, scalar: bool) -> Answer:
    _, kernel, _, arguments = key.inputs
    target, machine = read_target(key.target)
    executable, name = _executable(attachment, settings), os.fsdecode(kernel)
    if key.variant.checks & Check.DEBUG:
        from cruller.service.debugging import debuggable_code

        code = debuggable_code(executable, name, key.variant, machine, folder=os.fsdecode(arguments))
        return Answer(Status.OK, "", [bytes(code.info), b""], code.image + b"\0", dependencies=None)
    request = executable.request(name, key.variant, arguments)
    runner, start = Runner(verifies=settings.strict), time.process_time_ns()
    lowered = target.lower_kernel(replace(request, schedule="", width=1) if scalar else request, machine, runner)
    executable.sharing[name] = lowered.sharing
    code = target.make_code(lowered, runner)
    taken = time.process_time_ns() - start  # the target's estimate knows neither this machine nor the unrolling
    taken *= not is_gpu(key.target)  # there, compiling takes nothing from kernels
    if request.variant.flags & VariantFlag.WARM:
        code.info.next_build_time = max(code.info.next_build_time, _HOT_OVER_WARM * taken)
    elif code.schedules:
        code.info.next_build_time = max(code.info.next_build_time, taken)
    results = [bytes(code.info), "\n".join(code.schedules).encode()]
    return Answer(Status.OK, "\n".join(code.remarks), results, code.image + b"\0", dependencies={})


def _program(key: Key, attachment: bytes, settings: Settings) -> Answer:
    binary, made = _binary(key, attachment)
    data = bytes(binary)
    record = protocol.ProgramRecord(has_argument_info=Built.ARGUMENT_INFO in binary.flags)
    if binary.type is not BinaryType.EXECUTABLE:
        return made._replace(results=[bytes(record), data, b""])

    working = b""
    if settings.passes:
        # They run at every build. Code is cached by what they give.
        working, made = bytes(programs.with_passes(binary, settings)), made._replace(dependencies=None)
    executable = _executable(working or data, settings)
    try:
        executable.require_runnable(key.target)
    except BuildError as error:
        raise BuildError(f"{made.log}{error}") from None
    sub_group_sizes = sub_group_sizes_of(key.target)
    signatures = sorted(executable.signatures.values(), key=lambda signature: signature.block)
    record.variable_bytes, record.block_count = executable.variable_bytes, sum(bool(each.block) for each in signatures)
    record.kernel_count, record.is_debug = len(signatures) - record.block_count, Built.DEBUG in binary.flags
    record.slot_count = sum(len(signature.slots) for signature in signatures)
    kernels = (field for signature in signatures for field in _kernel_fields(signature, sub_group_sizes))
    return made._replace(results=[bytes(record), data, working, *kernels])


def _binary(key: Key, attachment: bytes) -> tuple[Binary, Answer]:
    """The answer lacks only its results."""
    options, inputs = translation.options_of(key), key.inputs[1:]
    if key.task is Task.LINK:
        return programs.link([read_binary(data) for data in inputs], options), Answer(Status.OK, dependencies={})
    if key.task is Task.BUILD_BINARY:
        return programs.as_executable(read_binary(inputs[0]), options), Answer(Status.OK, dependencies={})
    if key.task in (Task.BUILD_IL, Task.COMPILE_IL):
        from cruller.frontend import spirv

        translated = spirv.translate(inputs[0], options, _constants(inputs[1]))
    else:
        translated = translation.unpacked(attachment, options) if attachment else translation.translate(key, options)
    type = BinaryType.EXECUTABLE if key.task in (Task.BUILD, Task.BUILD_IL) else BinaryType.OBJECT
    made = Answer(Status.OK, translated.log, dependencies=translated.dependencies)
    return programs.from_translation(translated, options, type), made


def _constants(records: bytes) -> dict[int, bytes]:
    array = protocol.SpecializationConstant * (len(records) // ctypes.sizeof(protocol.SpecializationConstant))
    return {each.id: bytes(each.value)[: each.size] for each in array.from_buffer_copy(records)}


def _kernel_fields(signature: Signature, sub_group_sizes: Sequence[int]) -> Iterator[bytes]:
    if signature.argument_bytes >= 1 << 31:
        raise BuildError(f"error: the parameters of the kernel '{signature.name}' take 2 GiB or more")
    local, private = (min(size, 1 << 62) for size in (signature.local_bytes, signature.private_bytes))
    head = len(signature.parameters), signature.argument_bytes, signature.required_size or (0, 0, 0)
    yield bytes(
        protocol.KernelRecord(
            *head,
            local_bytes=local,
            private_bytes=private,
            uniform_groups=signature.uniform_groups,
            sub_group_count=signature.sub_group_count,
            sub_group_size=signature.sub_group_size if signature.sub_group_size in sub_group_sizes else 0,
            enqueues=signature.enqueues,
            has_loops=signature.has_loops,
            slot_count=len(signature.slots),
        )
    )
    yield os.fsencode(signature.name)
    yield signature.attributes.encode()
    for each in signature.slots:
        qualifiers = sum(_QUALIFIERS.get(word, 0) for word in each.qualifiers)
        yield bytes(protocol.ParameterRecord(each.kind, each.offset, each.size, _ACCESS[each.access], qualifiers))
        yield each.name.encode()
        yield each.type_name.encode()
