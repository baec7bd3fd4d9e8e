"""`cruller compile FILE`"""

import argparse
import os
import sys
from collections.abc import Mapping
from functools import partial

from cruller.cli.errors import CommandError
from cruller.cli.files import write_file
from cruller.cli.isolation import isolated
from cruller.cli.launch import add_launch_arguments, check_launch, names_launch, requests, require_schedule
from cruller.cli.source import add_source_arguments, chosen_target, open_program
from cruller.ir.values import Module
from cruller.passes.runner import Runner
from cruller.service.targets import read_target

_ALL = "all"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "--emit",
        choices=("binary", "ir", "asm", "ptx"),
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
    if arguments.emit == "ptx" and arguments.target == "cpu":
        arguments.target = "cuda"
    if arguments.emit == "ptx" and arguments.target.split()[:1] != ["cuda"]:
        raise CommandError("--emit ptx needs --target cuda")
    check_launch(arguments)
    if not _makes_code(arguments) and arguments.kernel:
        raise CommandError("a binary holds every kernel: --kernel needs --emit ir, asm or ptx")
    if not _makes_code(arguments) and (arguments.schedule or arguments.skip or names_launch(arguments)):
        raise CommandError("a binary holds no machine code: a schedule, a launch and --skip need --emit ir, asm or ptx")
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


def _makes_code(arguments: argparse.Namespace) -> bool:
    return bool(arguments.emit != "binary" or arguments.time_passes or arguments.print_after)


def _compile(arguments: argparse.Namespace) -> bytes:
    target, machine = read_target(chosen_target(arguments))
    _require_among("--print-after", arguments.print_after, [*(each.name for each in target.PIPELINE), _ALL])
    _require_among("--skip", arguments.skip, [each.name for each in target.PIPELINE if each.is_optional])
    executable, texts = open_program(arguments), []
    emit = target.emit_ir if arguments.emit == "ir" else target.emit_assembly
    comment = ";" if arguments.emit == "ir" else "#" if machine.architecture == "x86_64" else "//"
    for request in requests(arguments, executable) if _makes_code(arguments) else ():
        name = request.signature.name
        runner = Runner(executable.settings.strict, frozenset(arguments.skip), partial(_print_after, arguments, name))
        require_schedule(arguments, kernel := target.lower_kernel(request, machine, runner))
        texts.append(f"{comment} kernel {name!r}\n{emit(kernel, runner)}")
        for idle in (each for each in arguments.print_after if each not in (_ALL, *runner.seconds)):
            print(f"; {idle} does not run for kernel {name!r}", file=sys.stderr)
        if arguments.time_passes:
            _print_times(name, runner.seconds)
    return bytes(executable.binary) if arguments.emit == "binary" else "\n".join(texts).encode()


def _require_among(option: str, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise CommandError(f"{option} cannot take {name[:40]!r}, only {', '.join(known)}")


def _print_after(arguments: argparse.Namespace, kernel: str, name: str, module: Module) -> None:
    if name in arguments.print_after or _ALL in arguments.print_after:
        print(f"; after {name}, for kernel {kernel!r}\n{module}", file=sys.stderr)


def _print_times(kernel: str, seconds: Mapping[str, float]) -> None:
    total = sum(seconds.values())
    rows = (f"{1000 * time:9.2f} ms {time / total:4.0%}  {name}" for name, time in (*seconds.items(), ("total", total)))
    print(f"kernel {kernel!r}", *rows, sep="\n", file=sys.stderr)
