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
from cruller.cli.launch import add_launch_arguments, check_launch, requests, require_schedule
from cruller.cli.source import add_source_arguments, chosen_target, open_program
from cruller.passes.runner import Runner
from cruller.service.targets import read_target
from cruller.targets import cpu
from cruller.targets.cpu.explanation import Line, Lines, explain_kernel

_MARGIN = " " * 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument("--list-schedules", action="store_true", help="print only the candidates, the best first")
    add_launch_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    check_launch(arguments)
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
    executable, lines = open_program(arguments), Lines(Line)
    for request in requests(arguments, executable):
        require_schedule(arguments, kernel := cpu.plan_kernel(request, machine, Runner()))
        explain_kernel(kernel, lines)
        yield harmless(f"kernel '{request.signature.name}': {cpu.describe(kernel)}") + "\n"
        yield f"schedule: {kernel.schedule}\n"
    if not executable.signatures:
        yield "The program has no kernels.\n"
    texts = Places(executable.binary.sources).lines()
    by_file = defaultdict[str, dict[int, Line]](dict)
    for (file, number), line in lines.items():
        by_file[file][number] = line
    for file, own in by_file.items():
        yield f"\n{harmless(file)}\n"
        yield from _listing(file, own, texts)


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
