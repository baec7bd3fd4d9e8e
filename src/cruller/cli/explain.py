"""`cruller explain FILE`"""

import argparse
import codecs
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping

from cruller.check.places import Places, decode
from cruller.check.report.text import harmless
from cruller.cli.errors import CommandError
from cruller.cli.isolation import isolated
from cruller.cli.source import add_source_arguments, chosen_kernels, chosen_target, open_program
from cruller.frontend.signature import Signature
from cruller.opencl.abi import MAX_GROUP_SIZE, NARROW_LIMIT, ArgumentKind, Variant, VariantFlag
from cruller.service.targets import read_target
from cruller.targets.cpu.explanation import Line, Lines, explain_kernel
from cruller.targets.cpu.processor import Processor

_MARGIN = " " * 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    launch = parser.add_argument_group("a launch", "With these, it shows the code that a hot kernel gets.")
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


def run(arguments: argparse.Namespace) -> int:
    local, whole = arguments.local_size, arguments.global_size
    if local and local[0] * local[1] * local[2] > MAX_GROUP_SIZE:
        raise CommandError(f"a group has at most {MAX_GROUP_SIZE} work-items")
    if local and whole and any(size % part for size, part in zip(whole, local, strict=True)):
        raise CommandError("--local-size must divide --global-size")
    sys.stdout.buffer.write(isolated(lambda: "".join(_explain(arguments)), "the compiler").encode())
    return 0


def _explain(arguments: argparse.Namespace) -> Iterator[str]:
    machine = read_target(chosen_target(arguments))[1]
    if machine.architecture == "cuda":
        raise CommandError("explain shows how the CPU runs a kernel: for a GPU, see `cruller compile --emit ptx`")
    arguments.options += " -g"
    executable, lines = open_program(arguments), Lines(Line)
    signatures = [executable.signatures[name] for name in chosen_kernels(arguments, executable)]
    integers = {each.name for s in signatures for each in s.parameters if each.kind is ArgumentKind.INTEGER}
    if unknown := [name for name, _ in arguments.argument if name not in integers]:
        raise CommandError(f"no kernel has an integer argument {unknown[0][:40]!r}")
    for signature in signatures:
        source, request = executable.prepare(signature.name, *_variant(arguments, signature), executable.settings.width)
        yield (
            harmless(f"kernel '{signature.name}': {explain_kernel(source, request, Processor(machine), lines)}") + "\n"
        )
    if not signatures:
        yield "The program has no kernels.\n"
    texts = Places(executable.binary.sources).lines()
    by_file = defaultdict[str, dict[int, Line]](dict)
    for (file, number), line in lines.items():
        by_file[file][number] = line
    for file, own in by_file.items():
        yield f"\n{harmless(file)}\n"
        yield from _listing(file, own, texts)


def _variant(arguments: argparse.Namespace, signature: Signature) -> tuple[Variant, bytes]:
    if not (arguments.global_size or arguments.local_size or arguments.argument):
        return Variant(), b""
    values, block, fixed = dict(arguments.argument), bytearray(signature.argument_bytes), 0
    for index, each in enumerate(signature.parameters[:64]):
        if each.kind is ArgumentKind.INTEGER and each.name in values:
            fixed |= 1 << index
            block[each.offset : each.offset + each.size] = (values[each.name] % 256**each.size).to_bytes(
                each.size, "little"
            )
    sizes = (size or (0, 0, 0) for size in (arguments.local_size, arguments.global_size))
    return Variant(VariantFlag.HOT | VariantFlag.DISJOINT | VariantFlag.NO_OFFSET, fixed, *sizes), bytes(block)


def _listing(file: str, lines: dict[int, Line], texts: Mapping[tuple[str, int], bytes]) -> Iterator[str]:
    """All of the text, but for long stretches that no kernel runs. SPIR-V may come without any."""
    name = file.removeprefix("./")
    shown = {near for number in lines for near in range(number - 8, number + 4) if (name, near) in texts} | set(lines)
    for number in sorted(shown):
        if number - 1 not in shown and number > 1:
            yield f"{'...':>5}\n"
        line, words = lines.get(number), decode(texts.get((name, number), b"").removeprefix(codecs.BOM_UTF8))
        if words or (name, number + 1) in texts or line:
            yield f"{number:5} {line.behaviour.name.lower() if line else '':9} | {harmless(words)}".rstrip() + "\n"
        if line:
            remarks = [*line.notes, *(f"hint: {hint}" for hint in line.hints)]
            yield from (f"{_MARGIN}|   ^ {harmless(remark)}\n" for remark in remarks)
