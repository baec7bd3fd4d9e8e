"""Makes a program's binary or its code."""

import sys
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from cruller.interface.compiling import Inspection
from cruller.interface.errors import UsageError
from cruller.interface.jobs.requests import open_program, requests, require_schedule, target_named
from cruller.interface.order import Order
from cruller.ir.values import Module
from cruller.kernel.request import Request
from cruller.passes.runner import Runner
from cruller.service.targets import read_target

_ALL = "all"


def compile_program(order: Order, form: str, inspection: Inspection) -> bytes | str:
    target, machine = read_target(target_named(order.target))
    _require_among("--print-after", inspection.printed, [*(each.name for each in target.PIPELINE), _ALL])
    _require_among("--skip", inspection.skipped, [each.name for each in target.PIPELINE if each.is_optional])
    executable = open_program(order)
    makes_code = form != "binary" or inspection.has_times or inspection.printed
    wanted = list(requests(order, executable)) if makes_code else []
    if form == "spirv":
        _require_one("a shader holds one kernel, so spirv", wanted)
    emit = target.emit_ir if form == "ir" else target.emit_final

    def code_of(request: Request) -> Any:
        name = request.signature.name
        after = partial(_print_after, inspection, name)
        runner = Runner(executable.settings.strict, frozenset(inspection.skipped), after)
        require_schedule(order, kernel := target.lower_kernel(request, machine, runner))
        code = emit(kernel, runner)
        for idle in (each for each in inspection.printed if each not in (_ALL, *runner.seconds)):
            print(f"; {idle} does not run for kernel {name!r}", file=sys.stderr)
        if inspection.has_times:
            _print_times(name, runner.seconds)
        return code

    made = [(request.signature.name, code_of(request)) for request in wanted]
    if form == "binary":
        return bytes(executable.binary)
    if form == "spirv":
        return bytes(made[0][1])
    comment = ";" if form == "ir" else "#" if machine.architecture == "x86_64" else "//"
    return "\n".join(f"{comment} kernel {name!r}\n{code}" for name, code in made)


def list_schedules(order: Order) -> list[str]:
    target, machine = read_target(target_named(order.target))
    wanted = list(requests(order, open_program(order)))
    _require_one("--list-schedules", wanted)
    if order.schedule:
        require_schedule(order, target.lower_kernel(wanted[0], machine, Runner()))
    return list(map(str, target.list_schedules(wanted[0], machine)))


def _require_one(subject: str, wanted: list[Request]) -> None:
    if len(wanted) != 1:
        names = ", ".join(each.signature.name for each in wanted) or "the program's kernels, but it has none"
        raise UsageError(f"{subject} needs --kernel, with one of {names}")


def _require_among(option: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise UsageError(f"{option} cannot take {name[:40]!r}, only {', '.join(known)}")


def _print_after(inspection: Inspection, kernel: str, name: str, module: Module) -> None:
    if name in inspection.printed or _ALL in inspection.printed:
        print(f"; after {name}, for kernel {kernel!r}\n{module}", file=sys.stderr)


def _print_times(kernel: str, seconds: Mapping[str, float]) -> None:
    total = sum(seconds.values())
    rows = (f"{1000 * time:9.2f} ms {time / total:4.0%}  {name}" for name, time in (*seconds.items(), ("total", total)))
    print(f"kernel {kernel!r}", *rows, sep="\n", file=sys.stderr)
