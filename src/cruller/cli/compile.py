"""`cruller compile FILE`"""

import argparse
import os
import sys

from cruller.cli.errors import CommandError
from cruller.cli.files import write_file
from cruller.cli.isolation import isolated
from cruller.cli.source import add_source_arguments, chosen_kernels, chosen_target, open_program
from cruller.opencl.abi import Variant
from cruller.service.targets import read_target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "--emit",
        choices=("binary", "ir", "asm", "ptx"),
        default="binary",
        help="a portable binary for clCreateProgramWithBinary (the default), or each kernel's final code",
    )
    parser.add_argument("-o", dest="output", metavar="OUT", help="default: NAME.bin for a binary, else standard output")


def run(arguments: argparse.Namespace) -> int:
    if arguments.emit == "ptx" and arguments.target == "cpu":
        arguments.target = "cuda"
    if arguments.emit == "ptx" and arguments.target.split()[:1] != ["cuda"]:
        raise CommandError("--emit ptx needs --target cuda")
    if arguments.emit == "binary" and arguments.kernel:
        raise CommandError("a binary holds every kernel: --kernel needs --emit ir, asm or ptx")
    output = arguments.output or _default_output(arguments)
    if "-" not in (output, arguments.file) and os.path.exists(output) and os.path.samefile(output, arguments.file):
        raise CommandError(f"the output would replace the input {output}: name another with -o")
    if output == "-" and arguments.emit == "binary" and sys.stdout.isatty():
        raise CommandError("a binary does not belong on a terminal: name a file with -o")
    write_file(output, isolated(lambda: _compile(arguments), "the compiler"))
    return 0


def _default_output(arguments: argparse.Namespace) -> str:
    if arguments.emit != "binary" or arguments.file == "-":
        return "-"
    return f"{os.path.splitext(os.path.basename(arguments.file))[0]}.bin"


def _compile(arguments: argparse.Namespace) -> bytes:
    target, machine = read_target(chosen_target(arguments))
    executable = open_program(arguments)
    kernels = chosen_kernels(arguments, executable)
    if arguments.emit == "binary":
        return bytes(executable.binary)
    emit = target.emit_ir if arguments.emit == "ir" else target.emit_assembly
    comment = ";" if arguments.emit == "ir" else "#" if machine.architecture == "x86_64" else "//"
    texts = []
    for name in kernels:
        source, request = executable.prepare(name, Variant(), b"", executable.settings.width)
        texts.append(f"{comment} kernel {name!r}\n{emit(source, request, machine)}")
    return "\n".join(texts).encode()
