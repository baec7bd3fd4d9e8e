"""Explains a program's kernels, line by line."""

import codecs
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cruller.checker.places import decode, numbered_lines
from cruller.frontend.errors import BuildError
from cruller.interface.errors import UsageError
from cruller.interface.explanation import ExplainedKernel, ExplainedLine, Explanation
from cruller.interface.jobs.requests import open_program, requests, require_schedule, target_named
from cruller.interface.jobs.shares import Place, give_shares
from cruller.interface.order import Order
from cruller.passes.runner import Runner
from cruller.profiler.measured import ProfileError, read_profile
from cruller.records import replace
from cruller.service.targets import read_target
from cruller.targets import cpu
from cruller.targets.cpu.explain.lines import Line, Lines, explain_kernel
from cruller.targets.cpu.explain.shares import estimate_times

_PYOPENCL_TAG = re.compile(rb"\n\n__constant int pyopencl_defeat_cache_\w+ = 0;$")  # it adds that to each source
_LINES_BEFORE, _LINES_AFTER = 8, 3  # that are shown around one that has code


def explain_program(order: Order, profile: str | None) -> Explanation:
    machine = read_target(target_named(order.target))[1]
    if machine.architecture == "cuda":
        return Explanation(list(_gpu_schedules(order)))
    try:
        measured = None if profile is None else read_profile(profile)
    except ProfileError as error:
        raise UsageError(str(error)) from None
    executable, lines, kernels = open_program(order, "-g"), Lines(Line), []
    estimated: dict[str, Counter[Place]] = {}
    for request in requests(order, executable):
        require_schedule(order, kernel := cpu.plan_kernel(request, machine, Runner()))
        lanes = kernel
        if not kernel.in_lanes:
            lanes = cpu.plan_kernel(replace(request, schedule=f"width={kernel.native_width}"), machine, Runner())
        if lanes.in_lanes:
            explain_kernel(lanes, lanes is not kernel, lines)
            estimated[request.signature.name] = estimate_times(lanes, lanes is not kernel)
        kernels.append(ExplainedKernel(request.signature.name, cpu.describe(kernel), str(kernel.schedule)))
    texts = numbered_lines({name: _PYOPENCL_TAG.sub(b"", text) for name, text in executable.binary.sources.items()})
    basis = give_shares(lines, estimated, measured, order.program.name) if lines else ""
    return Explanation(kernels, list(_with_text(lines, texts)), basis)


def explain_each(orders: Sequence[Order]) -> list[Explanation | str]:
    """Or the reason why one has no explanation."""

    def attempt(order: Order) -> Explanation | str:
        try:
            return explain_program(order, None)
        except (BuildError, UsageError) as error:
            return str(error)

    return list(map(attempt, orders))


def _gpu_schedules(order: Order) -> Iterator[ExplainedKernel]:
    if not order.schedule:
        raise UsageError("explain shows how the CPU runs a kernel: for a GPU, see `cruller compile --emit ptx`")
    target, machine = read_target(order.target)
    for request in requests(order, open_program(order)):
        require_schedule(order, kernel := target.lower_kernel(request, machine, Runner()))
        yield ExplainedKernel(request.signature.name, "", str(kernel.schedule))


def _with_text(lines: Lines, texts: Mapping[Place, bytes]) -> Iterator[ExplainedLine]:
    """All of the text, but for long stretches that no kernel runs. SPIR-V may come without any."""
    by_file = defaultdict[str, dict[int, Line]](dict)
    for (file, number), line in lines.items():
        by_file[file][number] = line
    for file, own in by_file.items():
        name = file.removeprefix("./")
        near = {each for number in own for each in range(number - _LINES_BEFORE, number + _LINES_AFTER + 1)}
        for number in sorted({each for each in near if (name, each) in texts} | set(own)):
            words = decode(texts.get((name, number), b"").removeprefix(codecs.BOM_UTF8))
            if found := own.get(number):
                behaviour = found.behaviour.name.lower()
                yield ExplainedLine(file, number, words, behaviour, found.share, [*found.notes], [*found.hints])
            elif words or (name, number + 1) in texts:
                yield ExplainedLine(file, number, words, None, 0, [], [])
