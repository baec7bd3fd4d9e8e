"""What is measured. Platforms take turns, and each figure is a platform's best round, or a program's median run."""

import os
import statistics
import sys
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import clients
from job import workloads_of
from whole_programs import PROGRAMS, build_program

ROUND_SECONDS = 0.15
SETTLING_TURNS = 3
RUNS = ("first run", "second run")
TRANSFER_BYTES = (1 << 16, 1 << 20, 1 << 24, 1 << 28)
COMPUTE_BOUND = ("mandelbrot", "nbody", "monte_carlo")


class Bench:
    def __init__(self, platforms, report, options):
        self.platforms, self.report, self.options = platforms, report, options
        self.cold_builds = [[] for _ in platforms]

    def _wanted(self, names):
        for name in names:
            if self.options.only and name not in self.options.only:
                continue
            if needed := clients.missing(name):
                print(f"{name} is left out: {needed} is not installed", file=sys.stderr)
            else:
                yield name

    def _time(self, platforms, load, batch=None, settles=True):
        """By platform: seconds to load and launch once, and seconds a launch, which are None for a wrong result."""
        first = [platform.ask(*load) for platform in platforms]
        rounds = [[] for _ in platforms]
        clock = "process_time" if self.options.cpu_time else "perf_counter"
        batch = batch or self.options.batch
        # A platform may make better code while a kernel runs, and in several steps.
        for _, platform in product(range(SETTLING_TURNS if settles else 0), platforms):
            if platform.process:
                platform.ask("measure", self.options.settle / SETTLING_TURNS, batch, clock)
        for _ in range(self.options.rounds):
            for platform, times in zip(platforms, rounds, strict=True):
                if platform.process:
                    times.append(platform.ask("measure", ROUND_SECONDS, batch, clock))
        return first, [
            min(times) if platform.process and platform.ask("verify") else None
            for platform, times in zip(platforms, rounds, strict=True)
        ]

    def programs(self):
        reports = {name: self._run_program(name) for name in self._wanted(PROGRAMS)}
        for run, (key, suffix) in product(RUNS, [("wall", ""), ("cpu", ", CPU time")]):
            for name, runs in reports.items():
                values = [statistics.median(one[key] for one in each) if all(each) else None for each in runs[run]]
                self.report.add(run + suffix, name, "s", values)
            self.report.summarise(run + suffix)

    def _run_program(self, name):
        """By run and platform, the report of each round. A round starts with empty caches."""
        command = build_program(name, Path(self.options.cache))
        runs = {run: [[] for _ in self.platforms] for run in RUNS}
        for _, (index, platform) in product(range(self.options.rounds), enumerate(self.platforms)):
            with tempfile.TemporaryDirectory(dir=self.options.cache, ignore_cleanup_errors=True) as cache:
                for reports in runs.values():
                    reports[index].append(platform.time_program(command, cache))
        return runs

    def kernels(self, suite):
        for name in self._wanted(workloads_of(suite)):
            first, best = self._time(self.platforms, ("load", suite, name))
            self.report.add(suite, name, "ms", best)
            for builds, with_build, without in zip(self.cold_builds, first, best, strict=True):
                if without is not None and not self.options.cpu_time:
                    builds.append(with_build - without)
        self.report.summarise(suite)

    def clients(self):
        for name in self._wanted(clients.CLIENTS):
            self.report.add("clients", name, "ms", self._time(self.platforms, ("load_client", name))[1])
        self.report.summarise("clients")

    def clpeak(self):
        for _ in self._wanted(["clpeak"]):
            rates = [platform.ask("clpeak") or {} for platform in self.platforms]
            for name in dict.fromkeys(name for each in rates for name in each) or ["clpeak"]:
                self.report.add("clpeak", name, "G/s", [each.get(name) for each in rates])
        self.report.summarise("clpeak")

    def launch(self):
        if any(self.cold_builds):
            medians = [statistics.median(times) if times else None for times in self.cold_builds]
            self.report.add("launch", "cold build, median of kernels", "ms", medians)
        for label, batch in [("launch and wait", 1), ("queued launch", 1000)]:
            self.report.add("launch", label, "us", self._time(self.platforms, ("load_tiny",), batch)[1])
        shares = [platform.process and platform.ask("idle_share", 1) for platform in self.platforms]
        self.report.add("launch", "CPU use of an idle queue", "%", shares)

    def transfers(self):
        for memory, size, direction in product(("pageable", "pinned"), TRANSFER_BYTES, ("write", "read")):
            _, times = self._time(self.platforms, ("load_transfer", memory, size, direction), batch=1, settles=False)
            label = f"{direction} {size >> 10} KiB, {memory}"
            self.report.add("transfers", label, "G/s", [time and size / time for time in times])

    def start(self):
        runs = {"cold": [[] for _ in self.platforms], "cached": [[] for _ in self.platforms]}
        for _ in range(self.options.rounds):
            for index, platform in enumerate(self.platforms):
                with tempfile.TemporaryDirectory(dir=self.options.cache, ignore_cleanup_errors=True) as cache:
                    for reports in runs.values():
                        reports[index].append(platform.first_result(cache))
        for state, by_platform in runs.items():
            for key, label, unit in [
                ("total", "process start to result", "ms"),
                ("open", "opening the device", "ms"),
                ("build", "build and first launch", "ms"),
                ("memory", "memory added to the host", "MB"),
            ]:
                values = [min(each[key] for each in reports) if all(reports) else None for reports in by_platform]
                self.report.add("start", f"{state}: {label}", unit, values)

    def scaling(self):
        cores, count = len(os.sched_getaffinity(0)), len(self.platforms)
        confined = [replace(platform, cores=1, process=None) for platform in self.platforms]
        for name in self._wanted(COMPUTE_BOUND):
            _, times = self._time(confined + self.platforms, ("load", "classic", name))
            gains = [one and every and one / every for one, every in zip(times[:count], times[count:], strict=True)]
            self.report.add("scaling", f"{name}, {cores} cores against 1", "times", gains)
        for platform in confined:
            platform.close()
