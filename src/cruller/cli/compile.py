"""`cruller compile FILE`"""

import argparse
import os
import sys

from cruller.cli.errors import CommandError
from cruller.cli.files import write_file
from cruller.cli.source import add_launch_arguments, add_source_arguments, order_of
from cruller.interface.compiling import FORMS, Inspection, compile_order


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "--emit",
        choices=FORMS,
        default="binary",
        help="a portable binary for clCreateProgramWithBinary (the default), or each kernel's final code",
    )
    parser.add_argument("-o", dest="output", metavar="OUT", help="default: NAME.bin for a binary, else standard output")
    add_launch_arguments(parser)
    passes = parser.add_argument_group("the compiler's passes", "What these print goes to standard error.")
    passes.add_argument("--time-passes", action="store_true", help="print the time of each")
    for option, meaning in (("--print-after", "print the IR after it, or after all"), ("--skip", "leave it out")):
        passes.add_argument(option, action="append", default=[], metavar="PASS", help=f"{meaning}; may be repeated")


def run(arguments: argparse.Namespace) -> int:
    order, inspection = order_of(arguments), Inspection(arguments.time_passes, arguments.print_after, arguments.skip)
    makes_code = arguments.emit != "binary" or inspection.has_times or inspection.printed
    if not makes_code and arguments.kernel:
        raise CommandError("a binary holds every kernel: --kernel needs --emit ir, asm or ptx")
    if not makes_code and (order.schedule or inspection.skipped or order.names_launch):
        raise CommandError("a binary holds no machine code: a schedule, a launch and --skip need --emit ir, asm or ptx")
    output = arguments.output or _default_output(arguments)
    if "-" not in (output, arguments.file) and os.path.exists(output) and os.path.samefile(output, arguments.file):
        raise CommandError(f"the output would replace the input {output}: name another with -o")
    if output == "-" and arguments.emit in ("binary", "spirv") and sys.stdout.isatty():
        raise CommandError("a binary does not belong on a terminal: name a file with -o")
    made = compile_order(order, arguments.emit, inspection)
    write_file(output, made if isinstance(made, bytes) else made.encode())
    return 0


def _default_output(arguments: argparse.Namespace) -> str:
    if arguments.emit != "binary" or arguments.file == "-":
        return "-"
    return f"{os.path.splitext(os.path.basename(arguments.file))[0]}.bin"
