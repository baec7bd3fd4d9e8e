"""`cruller explain FILE`"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator

from cruller.check.places import numbered_lines
from cruller.check.report.text import harmless
from cruller.cli.errors import CommandError
from cruller.cli.isolation import isolated
from cruller.cli.launch import add_launch_arguments, check_launch, requests, require_schedule
from cruller.cli.listing import Place, give_shares, hints_by_share, listing
from cruller.cli.source import add_source_arguments, chosen_target, open_program
from cruller.passes.runner import Runner
from cruller.profile.measured import ProfileError, read_profile
from cruller.records import replace
from cruller.service.targets import read_target
from cruller.targets import cpu
from cruller.targets.cpu.explain.lines import Line, Lines, explain_kernel
from cruller.targets.cpu.explain.shares import estimate_times


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument("--list-schedules", action="store_true", help="print only the candidates, the best first")
    parser.add_argument("--profile", metavar="FILE", help="take times from `cruller profile --trace` or `perf record`")
    add_launch_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    check_launch(arguments)
    if arguments.list_schedules and arguments.profile is not None:
        raise CommandError("--profile gives times to a listing, and --list-schedules prints none")
    write = _list_schedules if arguments.list_schedules else _explain
    sys.stdout.buffer.write(isolated(lambda: "".join(write(arguments)), "the compiler").encode())
    return 0


def _list_schedules(arguments: argparse.Namespace) -> Iterator[str]:
    target, machine = read_target(chosen_target(arguments))
    wanted = list(requests(arguments, open_program(arguments)))
    if len(wanted) != 1:
        names = ", ".join(each.signature.name for each in wanted) or "the program's kernels, but it has none"
        raise CommandError(f"--list-schedules needs --kernel, with one of {names}")
    if arguments.schedule:
        require_schedule(arguments, target.lower_kernel(wanted[0], machine, Runner()))
    return (f"{schedule}\n" for schedule in target.list_schedules(wanted[0], machine))


def _explain_gpu_schedule(arguments: argparse.Namespace) -> Iterator[str]:
    if not arguments.schedule:
        raise CommandError("explain shows how the CPU runs a kernel: for a GPU, see `cruller compile --emit ptx`")
    target, machine = read_target(chosen_target(arguments))
    for request in requests(arguments, open_program(arguments)):
        require_schedule(arguments, kernel := target.lower_kernel(request, machine, Runner()))
        yield harmless(f"kernel '{request.signature.name}'") + f"\nschedule: {kernel.schedule}\n"


def _explain(arguments: argparse.Namespace) -> Iterator[str]:
    machine = read_target(chosen_target(arguments))[1]
    if machine.architecture == "cuda":
        yield from _explain_gpu_schedule(arguments)
        return
    arguments.options += " -g"
    try:
        measured = None if arguments.profile is None else read_profile(arguments.profile)
    except ProfileError as error:
        raise CommandError(str(error)) from None
    executable, lines = open_program(arguments), Lines(Line)
    estimated: dict[str, Counter[Place]] = {}
    for request in requests(arguments, executable):
        require_schedule(arguments, kernel := cpu.plan_kernel(request, machine, Runner()))
        lanes = kernel
        if not kernel.in_lanes:
            lanes = cpu.plan_kernel(replace(request, schedule=f"width={kernel.native_width}"), machine, Runner())
        if lanes.in_lanes:
            explain_kernel(lanes, lanes is not kernel, lines)
            estimated[request.signature.name] = estimate_times(lanes, lanes is not kernel)
        yield harmless(f"kernel '{request.signature.name}': {cpu.describe(kernel)}") + "\n"
        yield f"schedule: {kernel.schedule}\n"
    if not executable.signatures:
        yield "The program has no kernels.\n"
    if lines:
        yield give_shares(lines, estimated, measured, arguments.file) + "\n"
    yield from listing(lines, numbered_lines(executable.binary.sources))
    yield from hints_by_share(lines)
