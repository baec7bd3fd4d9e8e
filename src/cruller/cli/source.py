"""For the commands that compile a file: OpenCL C, SPIR-V or a program binary."""

import argparse
import os
import sys

from cruller.cli.errors import CommandError
from cruller.cli.files import read_file
from cruller.frontend import clang, spirv
from cruller.frontend.options import parse_options, split_words
from cruller.service import programs
from cruller.service.binary import Binary, BinaryType, is_binary, read_binary
from cruller.service.executable import Executable
from cruller.service.settings import read_settings
from cruller.service.targets import host_target, is_gpu, sub_group_sizes_of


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


def chosen_target(arguments: argparse.Namespace) -> str:
    return host_target() if arguments.target == "cpu" else str(arguments.target)


def open_program(arguments: argparse.Namespace) -> Executable:
    """Prints any warnings. Raises BuildError."""
    for_gpu = is_gpu(arguments.target)
    executable = Executable(_binary(arguments, for_gpu), read_settings(os.environ))
    executable.refuse_faults(for_gpu)
    executable.refuse_other_sub_groups(sub_group_sizes_of(arguments.target))
    return executable


def _binary(arguments: argparse.Namespace, for_gpu: bool) -> Binary:
    content = read_file(arguments.file)
    options = parse_options(compiler_words(arguments))._replace(for_gpu=for_gpu)
    if is_binary(content):
        return programs.as_executable(read_binary(content), options)
    if spirv.is_spirv(content):
        translation = spirv.translate(content, options)
    else:
        translation = clang.translate(content, options, name="<stdin>" if arguments.file == "-" else arguments.file)
    print(translation.log, end="", file=sys.stderr)
    return programs.from_translation(translation, options, BinaryType.EXECUTABLE)


def chosen_kernels(arguments: argparse.Namespace, executable: Executable) -> list[str]:
    names = list(executable.signatures)
    if arguments.kernel is None:
        return names
    if arguments.kernel not in names:
        raise CommandError(f"{arguments.file} has no kernel '{arguments.kernel}'; it has {', '.join(names) or 'none'}")
    return [arguments.kernel]
