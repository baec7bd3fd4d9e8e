"""For the commands that make a kernel's code: the launch that it is for, and its schedule."""

import argparse
from collections.abc import Iterator

from cruller.cli.errors import CommandError
from cruller.cli.source import chosen_kernels
from cruller.frontend.signature import Signature
from cruller.kernel.prepare import Kernel
from cruller.kernel.request import Request
from cruller.opencl.abi import MAX_GROUP_SIZE, NARROW_LIMIT, ArgumentKind, Variant, VariantFlag
from cruller.records import replace
from cruller.service.executable import Executable

_FIXABLE_ARGUMENTS = 64


def add_launch_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--schedule", metavar="TEXT", help="use this one, such as a line of `explain --list-schedules`")
    launch = parser.add_argument_group("a launch", "With any of these, the code is that of the launch's hot variant.")
    launch.add_argument("--global-size", type=_sizes, metavar="X[,Y[,Z]]")
    launch.add_argument("--local-size", type=_sizes, metavar="X[,Y[,Z]]")
    launch.add_argument(
        "--argument", type=_binding, action="append", default=[], metavar="NAME=N", help="an integer argument's value"
    )


def _sizes(text: str) -> tuple[int, ...]:
    words = text.split(",")
    if len(words) > 3 or not all(word.isdecimal() and 0 < int(word) < NARROW_LIMIT for word in words):
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not one to three sizes from 1 to {NARROW_LIMIT - 1}")
    return (*map(int, words), 1, 1)[:3]


def _binding(text: str) -> tuple[str, int]:
    name, _, number = text.partition("=")
    try:
        return name, int(number, 0)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a name, '=' and an integer") from None


def names_launch(arguments: argparse.Namespace) -> bool:
    return bool(arguments.global_size or arguments.local_size or arguments.argument)


def check_launch(arguments: argparse.Namespace) -> None:
    local, whole = arguments.local_size, arguments.global_size
    if local and local[0] * local[1] * local[2] > MAX_GROUP_SIZE:
        raise CommandError(f"a group has at most {MAX_GROUP_SIZE} work-items")
    if local and whole and any(size % part for size, part in zip(whole, local, strict=True)):
        raise CommandError("--local-size must divide --global-size")


def requests(arguments: argparse.Namespace, executable: Executable) -> Iterator[Request]:
    """One for each kernel that is wanted."""
    signatures = [executable.signatures[name] for name in chosen_kernels(arguments, executable)]
    integers = {each.name for s in signatures for each in s.parameters if each.kind is ArgumentKind.INTEGER}
    if unknown := [name for name, _ in arguments.argument if name not in integers]:
        raise CommandError(f"no kernel has an integer argument {unknown[0][:40]!r}")
    for signature in signatures:
        request = executable.request(signature.name, *_variant(arguments, signature))
        yield request if arguments.schedule is None else replace(request, schedule=arguments.schedule)


def require_schedule(arguments: argparse.Namespace, kernel: Kernel) -> None:
    """A setting is followed as far as it can be, but an option must be followed wholly."""
    if arguments.schedule and kernel.objections:
        raise CommandError(f"the kernel '{kernel.signature.name}' cannot have this schedule: {kernel.objections[0]}")


def _variant(arguments: argparse.Namespace, signature: Signature) -> tuple[Variant, bytes]:
    if not names_launch(arguments):
        return Variant(), b""
    values, block, fixed = dict(arguments.argument), bytearray(signature.argument_bytes), 0
    for index, each in enumerate(signature.parameters[:_FIXABLE_ARGUMENTS]):
        if each.kind is ArgumentKind.INTEGER and each.name in values:
            fixed |= 1 << index
            block[each.offset : each.offset + each.size] = (values[each.name] % 256**each.size).to_bytes(
                each.size, "little"
            )
    sizes = (size or (0, 0, 0) for size in (arguments.local_size, arguments.global_size))
    return Variant(VariantFlag.HOT | VariantFlag.DISJOINT | VariantFlag.NO_OFFSET, 0, fixed, *sizes), bytes(block)
