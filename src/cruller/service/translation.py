"""Clang's part of a build, which one process may do for another."""

import marshal
import os

from cruller.frontend import clang
from cruller.frontend.errors import BuildError, OptionError
from cruller.frontend.options import Options, parse_link_options, parse_options
from cruller.opencl.protocol import Task
from cruller.service.messages import Key
from cruller.service.target_words import device_kind


def options_of(key: Key) -> Options:
    """For any task that gives a program. Raises OptionError."""
    text = os.fsdecode(key.inputs[0])
    options = parse_link_options(text) if key.task is Task.LINK else parse_options(text)
    return options._replace(device=device_kind(key.target))


def translate(key: Key, options: Options) -> clang.Translation:
    """For Task.BUILD and Task.COMPILE. Raises BuildError."""
    _, source, *embedded = key.inputs
    headers: dict[str, bytes] = {}
    for name, header in zip(embedded[::2], embedded[1::2], strict=True):
        headers.setdefault(os.fsdecode(name), header)  # the first of a name counts
    return clang.translate(source, options, headers, for_linking=key.task is not Task.BUILD)


def packed(key: Key) -> bytes:
    """The translation, or the reason why there is none. Empty for faulty options, which are quickly found again."""
    try:
        return marshal.dumps(tuple(translate(key, options_of(key))))
    except OptionError:
        return b""
    except BuildError as error:
        return marshal.dumps(str(error))


def unpacked(data: bytes, options: Options) -> clang.Translation:
    """Gives or raises what `translate` did."""
    clang.expect(options)
    if isinstance(outcome := marshal.loads(data), str):
        raise BuildError(outcome)
    return clang.Translation(*outcome)
