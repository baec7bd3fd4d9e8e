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
from cruller.interface.jobs.shares import give_shares
from cruller.interface.order import Order
from cruller.kernel.lines import Line, Lines, Place
from cruller.kernel.request import Machine, Request
from cruller.passes.runner import Runner
from cruller.profiler.measured import ProfileError, read_profile
from cruller.records import replace
from cruller.service.targets import read_target
from cruller.targets import cpu, cuda
from cruller.targets.cpu.explain.lines import explain_kernel
from cruller.targets.cpu.explain.shares import estimate_times
from cruller.targets.cuda.explain.lines import explain_threads
from cruller.targets.cuda.explain.registers import explain_registers

_PYOPENCL_TAG = re.compile(rb"\n\n__constant int pyopencl_defeat_cache_\w+ = 0;$")  # it adds that to each source
_Explained = tuple[ExplainedKernel, Counter[Place]]  # with the estimated time of each line
_LINES_BEFORE, _LINES_AFTER = 8, 3  # that are shown around one that has code


def explain_program(order: Order, profile: str | None) -> Explanation:
    machine = read_target(target_named(order.target))[1]
    if machine.architecture == "vulkan":
        raise UsageError(
            "explain knows CPUs and NVIDIA's GPUs: what `--target cuda` says of memory holds for most GPUs"
        )
    explain = _explain_for_gpu if machine.architecture == "cuda" else _explain_for_cpu
    try:
        measured = None if profile is None else read_profile(profile)
    except ProfileError as error:
        raise UsageError(str(error)) from None
    executable, lines, kernels = open_program(order, "-g"), Lines(Line), []
    estimated: dict[str, Counter[Place]] = {}
    for request in requests(order, executable):
        kernel, estimated[request.signature.name] = explain(order, request, machine, lines)
        kernels.append(kernel)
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


def _explain_for_cpu(order: Order, request: Request, machine: Machine, lines: Lines) -> _Explained:
    require_schedule(order, kernel := cpu.plan_kernel(request, machine, Runner()))
    lanes, times = kernel, Counter[Place]()
    if not kernel.in_lanes:
        lanes = cpu.plan_kernel(replace(request, schedule=f"width={kernel.native_width}"), machine, Runner())
    if lanes.in_lanes:
        explain_kernel(lanes, lanes is not kernel, lines)
        times = estimate_times(lanes, lanes is not kernel)
    return ExplainedKernel(request.signature.name, cpu.describe(kernel), str(kernel.schedule)), times


def _explain_for_gpu(order: Order, request: Request, machine: Machine, lines: Lines) -> _Explained:
    require_schedule(order, kernel := cuda.lower_kernel(request, machine, Runner()))
    times = explain_threads(kernel, lines)
    summary = explain_registers(kernel, lines)
    return ExplainedKernel(request.signature.name, summary, str(kernel.schedule)), times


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
