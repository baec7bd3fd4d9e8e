"""Times each workload unchecked, under `cruller check --checks bounds` and under all checks. Any finding fails it.

With --oclgrind it also times Oclgrind, plain and with races and uninitialised values on. That runs only a part of each
launch, and is scaled to the whole; workloads whose items ask for the launch's size are left out.
"""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
from pathlib import Path

from job import FOLDER, workloads_of
from platforms import Platform

CRULLER = str(Path(sys.executable).with_name("cruller"))
OCLGRIND = {"oclgrind": ["oclgrind"], "oclgrind all": ["oclgrind", "--data-races", "--uninitialized"]}
ROUND_SECONDS = 0.15


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--suite", choices=["classic", "tuning", "assorted"], default="classic")
    parser.add_argument("--only", type=lambda text: text.split(","), help="workloads, separated by commas")
    parser.add_argument("--modes", type=lambda text: text.split(","), default=["bounds", "all"], help="checks, or all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="time all threads' CPU use: steadier on a busy machine")
    parser.add_argument("--oclgrind", action="store_true")
    return parser.parse_args()


def time_whole(platforms, suite, name, rounds, clock):
    for platform in platforms:
        platform.ask("load", suite, name)
    times = [[platform.ask("measure", ROUND_SECONDS, 1, clock) for platform in platforms] for _ in range(rounds)]
    if wrong := [platform.label for platform in platforms if not platform.ask("verify")]:
        sys.exit(f"{name} gives a wrong result under {wrong}")
    return [min(column) for column in zip(*times, strict=True)]


def time_part(platform, suite, name, clock):
    if re.search("get_global_size|get_num_groups", (FOLDER / suite / f"{name}.cl").read_text()):
        return None
    return platform.ask("extrapolate", suite, name, clock)


def main():
    options, ratios = parse_options(), []
    clock = "process_time" if options.cpu_time else "perf_counter"
    os.environ["CRULLER_SPECIALIZE"] = "always"
    with tempfile.TemporaryDirectory(prefix="cruller-bench-", ignore_cleanup_errors=True) as folder:
        prefixes = {"unchecked": [CRULLER, "run", "--"]}
        for mode in options.modes:
            checks = [] if mode == "all" else ["--checks", mode]
            prefixes[mode] = [CRULLER, "check", *checks, "--json", f"{folder}/{mode}.json", "--"]
        own = [Platform(label, prefix, "", "CPU", folder) for label, prefix in prefixes.items()]
        others = [Platform(label, prefix, "Oclgrind", "CPU", folder) for label, prefix in OCLGRIND.items()]
        others *= options.oclgrind
        print(f"{'':16}{'unchecked':>12}", *(f"{platform.label:>13}" for platform in own[1:] + others))
        for name in options.only or workloads_of(options.suite):
            plain, *checked = time_whole(own, options.suite, name, options.rounds, clock)
            checked += [time_part(platform, options.suite, name, clock) for platform in others]
            ratios.append([time and time / plain for time in checked])
            cells = (f"{ratio:12.1f}x" if ratio else " " * 13 for ratio in ratios[-1])
            print(f"{name:16}{plain * 1e3:9.2f} ms", *cells, flush=True)
        means = (statistics.geometric_mean([*filter(None, column)] or [1]) for column in zip(*ratios, strict=True))
        print(f"{'geometric mean':28}", *(f"{mean:12.1f}x" for mean in means))
        for platform in own + others:
            platform.close()
        found = [json.loads(Path(folder, f"{mode}.json").read_text())["findings"] for mode in options.modes]
    return int(any(finding["severity"] == "error" for findings in found for finding in findings))


if __name__ == "__main__":
    sys.exit(main())
