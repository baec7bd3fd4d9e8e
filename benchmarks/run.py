"""Times OpenCL platforms side by side, checks every result, and draws a plot.

By default it measures every installed platform. Otherwise each is LABEL=PREFIX, where PREFIX is a command under which
only that platform is visible. The first is the subject: where "vs best" is above 1, it beats all the others.

    run.py 'cruller=cruller run --' 'pocl=env OCL_ICD_VENDORS=libpocl.so.2'

Where PREFIX sets BENCHMARK_SPIRV to a command that turns OpenCL C into SPIR-V, kernels are loaded as that.
"""

import argparse
import dataclasses
import json
import sys
import tempfile
from pathlib import Path

from clients import CLIENTS
from job import workloads_of
from platforms import installed_platforms, named_platforms
from plot import draw
from report import Report
from sections import Bench
from whole_programs import PROGRAMS

SUITES = ("classic", "tuning", "assorted")
SECTIONS = ("programs", *SUITES, "clients", "clpeak", "launch", "transfers", "start", "scaling")
ON_REQUEST = ("assorted", "clpeak", "transfers")


def names_among(known):
    def parse(text):
        names = list(known) if text == "all" else text.split(",")
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return names

    return parse


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("platforms", nargs="*", metavar="LABEL=PREFIX")
    parser.add_argument(
        "--sections",
        type=names_among(SECTIONS),
        help=f"'all', or of {', '.join(SECTIONS)}; by default without {', '.join(ON_REQUEST)}",
    )
    workloads = [*(name for suite in SUITES for name in workloads_of(suite)), *CLIENTS, *PROGRAMS]
    parser.add_argument("--only", type=names_among(workloads), help="workloads, separated by commas")
    parser.add_argument("--device", choices=["CPU", "GPU"], default="CPU")
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--settle", type=float, default=1.5, help="seconds for which a kernel runs before it is timed")
    parser.add_argument("--batch", type=positive, default=1, help="launches between two waits; use 50 on a GPU")
    parser.add_argument("--cpu-time", action="store_true", help="time all threads' CPU use: steadier on a busy machine")
    parser.add_argument("--output", type=Path, default=Path("build/bench"), help="folder for bench.json and bench.png")
    options = parser.parse_args()
    if wrong := [text for text in options.platforms if "=" not in text]:
        parser.error(f"{wrong[0]!r} is not LABEL=PREFIX")
    if options.sections is None:
        usual = [section for section in SECTIONS if section not in ON_REQUEST]
        options.sections = ["programs", *SUITES, "clients"] if options.only else usual
    return options


def measure(platforms, options):
    descriptions = [platform.ask("describe") for platform in platforms]
    if not platforms or None in descriptions:
        sys.exit(f"no OpenCL platform with a {options.device} device, or one that does not start")
    report = Report([platform.label for platform in platforms], descriptions)
    for label, description in zip(report.labels, descriptions, strict=True):
        print(f"{label}: {description}")
    bench = Bench(platforms, report, options)
    for section in options.sections:
        if section in SUITES:
            bench.kernels(section)
        else:
            getattr(bench, section)()
    for platform in platforms:
        platform.close()
    return report


def main():
    options = parse_options()
    options.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="cruller-bench-", ignore_cleanup_errors=True) as options.cache:
        platforms = named_platforms(options.platforms, options.device, options.cache)
        report = measure(platforms or installed_platforms(options.device, options.cache), options)
    written = [options.output / "bench.json"]
    written[0].write_text(json.dumps(dataclasses.asdict(report), indent=1))
    if any(row.section in (*SUITES, "clients") and any(row.values) for row in report.rows):
        written.append(options.output / "bench.png")
        draw(report, (*SUITES, "clients"), written[1])
    print(f"\nWrote {' and '.join(map(str, written))}")
    return int(any(row.values[0] is None for row in report.rows))


if __name__ == "__main__":
    sys.exit(main())
