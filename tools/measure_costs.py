"""Measure the cost model's table on this CPU: python tools/measure_costs.py

It prints each field of `Costs` beside the table's value, the sweep that the figures for memory come from, and the
measurements as a new table for src/cruller/targets/cpu/schedule/costs.py.
"""

import argparse
import os
from collections.abc import Iterator

import llvmlite.binding as llvm
from cost_loops import Loops
from cost_timing import Measurements, measure

from cruller.frontend.errors import BuildError
from cruller.interface.jobs.requests import target_named
from cruller.kernel.request import Machine
from cruller.records import asdict
from cruller.service.targets import read_target
from cruller.targets.cpu.processor import Processor
from cruller.targets.cpu.schedule.costs import MIB, TABLES, Costs, kind_of

SECONDS = 15


def lacking(machine: Machine) -> list[str]:
    """What this CPU would need to run the machine's code."""
    if machine.architecture != os.uname().machine:
        return [machine.architecture]
    present = llvm.get_host_cpu_features()
    return sorted(feature for feature in machine.features if not present.get(feature))


def literal(field: str, value: float) -> str:
    if not field.endswith("_bytes"):
        return f"{value:.3g}"
    return f"{int(value) // MIB} * MIB" if value % MIB == 0 else str(value)


def comparison(measured: Costs, table_name: str) -> Iterator[str]:
    table = asdict(TABLES[table_name])
    yield f"{'In cycles, or as named':26}{'measured':>12}{table_name:>14}{'ratio':>8}"
    for field, value in asdict(measured).items():
        yield f"{field:26}{literal(field, value):>12}{literal(field, table[field]):>14}{value / table[field]:8.2f}"


def sweep(measurements: Measurements) -> Iterator[str]:
    yield f"{'Copy, in bytes a cycle':26}{'plain':>12}{'streamed':>14}"
    for copy in measurements.sweep:
        yield f"{f'{copy.size / MIB:g} MiB in and out':26}{copy.plain:12.1f}{copy.streamed:14.1f}"


def as_python(costs: Costs) -> Iterator[str]:
    yield "Costs("
    yield from (f"    {field}={literal(field, value)}," for field, value in asdict(costs).items())
    yield ")"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--target", default="cpu", help="cpu (this one, the default), or words like 'x86_64 avx2 fma'")
    parser.add_argument("--assembly", action="store_true", help="only print the loops, which works for any CPU")
    arguments = parser.parse_args()
    target = target_named(arguments.target)
    try:
        _, machine = read_target(target)
    except BuildError as error:
        parser.error(str(error).removeprefix("error: "))
    if machine.architecture == "cuda":
        parser.error("only CPUs have a table of costs")
    processor = Processor(machine)
    if arguments.assembly:
        print(Loops(processor).assembly())
        return
    if missing := lacking(machine):
        parser.error(f"this CPU cannot run code for {', '.join(missing)}")

    print(f"Target: {target}", flush=True)
    measurements = measure(processor, SECONDS)
    print(f"Vectors of {processor.vector_bytes} bytes, at {1e-9 / measurements.cycle_seconds:.2f} GHz")
    costs = Costs(**measurements.costs)  # type: ignore[arg-type]
    for lines in comparison(costs, kind_of(processor)), sweep(measurements), as_python(costs):
        print("", *lines, sep="\n")


if __name__ == "__main__":
    main()
