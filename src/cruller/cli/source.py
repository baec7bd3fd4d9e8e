"""For the commands that compile a file: OpenCL C, SPIR-V or a program binary."""

import argparse
import os

from cruller.frontend.options import split_words
from cruller.interface.order import Order, make_order, program_in
from cruller.opencl.abi import NARROW_LIMIT


def add_compiler_arguments(parser: argparse.ArgumentParser, options_help: str) -> None:
    parser.add_argument("-D", dest="macros", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro")
    parser.add_argument("-I", dest="folders", action="append", default=[], metavar="FOLDER", help="search for includes")
    parser.add_argument("--options", default="", help=options_help)


def compiler_words(arguments: argparse.Namespace) -> list[str]:
    words = [f"-D{macro}" for macro in arguments.macros]
    words += [f"-I{folder}" for folder in (os.path.dirname(arguments.file), *arguments.folders) if folder]
    return [*words, *split_words(arguments.options)]


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="OpenCL C, SPIR-V or a program binary; - is standard input")
    add_compiler_arguments(parser, "as for clBuildProgram, like --options='-cl-std=CL3.0 -w'")
    parser.add_argument("--kernel", metavar="NAME", help="only this kernel")
    parser.add_argument(
        "--target", default="cpu", help="cpu (this one, the default), cuda, or words like 'x86_64 avx2 fma', 'aarch64'"
    )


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
    return tuple(map(int, words))


def _binding(text: str) -> tuple[str, int]:
    name, _, number = text.partition("=")
    try:
        return name, int(number, 0)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a name, '=' and an integer") from None


def order_of(arguments: argparse.Namespace) -> Order:
    program = program_in(arguments.file)._replace(options=())
    launch = arguments.global_size, arguments.local_size, dict(arguments.argument)
    return make_order(
        program, compiler_words(arguments), arguments.kernel, arguments.target, arguments.schedule, *launch
    )
