"""Builds the C host program and the driver in each flavour, under build/host, and runs the one on the other."""

import fcntl
import os
import re
import runpy
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from cruller import toolchain
from cruller.opencl import api

ROOT = Path(__file__).parents[2]
SOURCES = ROOT / "tests" / "host" / "c"
INJECTOR = SOURCES / "injector.c"
PACKAGE = ROOT / "src" / "cruller"
SHIPPED_DRIVER = PACKAGE / "libcruller.so"
ARM64_LIBRARIES = Path("/usr/aarch64-linux-gnu")  # from Debian's libc6-arm64-cross

COMPILERS = {
    "plain": ["gcc", "-O1", "-gdwarf-4"],
    "address": ["gcc", "-O0", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
    "thread": ["gcc", "-O1", "-g", "-fsanitize=thread"],
    "arm64": [toolchain.zig_path(), "cc", "-target", "aarch64-linux-gnu", "-O1", "-g0"],
}
HOST_SETTINGS = {"CRULLER_THREADS": "4", "ASAN_OPTIONS": "detect_leaks=1", "TSAN_OPTIONS": "halt_on_error=1"}
SCENARIOS = [
    name for path in sorted(SOURCES.glob("*_scenarios.c")) for name in re.findall(r'{"(\w+)", \1}', path.read_text())
]


@cache
def driver_build():
    return runpy.run_path(str(ROOT / "driver" / "build.py"))


def _loader():
    """Each entry point, as a call through the driver's dispatch table."""
    yield "static void **dispatch;"
    for slot, function in enumerate(api.DISPATCH):
        names = [f"p{index}" for index in range(len(function.parameters))]
        parameters = ", ".join(f"{kind} {name}" for kind, name in zip(function.parameters, names, strict=True))
        call = f"((__typeof__({function.name}) *)dispatch[{slot}])({', '.join(names)})"
        yield f"{function.result} {function.name}({parameters or 'void'}) {{ return {call}; }}"


def _make(flavour, name, sources, options, link_options):
    """Compiles what has changed. Test processes take turns."""
    folder = ROOT / "build" / "host" / flavour
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        command = [*COMPILERS[flavour], *driver_build()["write_headers"](folder / "include"), "-fPIC", *options]
        driver_build()["_write"](folder / "include" / "loader.h", "\n".join(_loader()))
        headers = [path for place in (folder, ROOT / "driver", SOURCES) for path in place.rglob("*.h")]
        changed = max(path.stat().st_mtime for path in [*headers, Path(__file__)])

        def is_stale(output, inputs):
            return not output.exists() or output.stat().st_mtime < max(changed, *(i.stat().st_mtime for i in inputs))

        def compile_one(source):
            output = folder / f"{name}-{source.parent.name}-{source.stem}.o"
            if is_stale(output, [source]):
                subprocess.run([*command, "-c", source, "-o", output], check=True)
            return output

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            objects = list(pool.map(compile_one, sources))
        if is_stale(folder / name, objects):
            subprocess.run([*COMPILERS[flavour], *objects, *link_options, "-o", folder / name], check=True)
    return folder / name


@cache
def host_program(flavour):
    return _make(flavour, "host", sorted(set(SOURCES.glob("*.c")) - {INJECTOR}), [], ["-lm"])


@cache
def driver(flavour):
    """The address flavour can also be made to fail its calls of the C library."""
    sources, link_options = driver_build()["driver_sources"](), ["-shared", "-Wl,-Bsymbolic"]
    if flavour == "address":
        sources.append(INJECTOR)
        link_options += [
            f"-Wl,--wrap={name}" for name in re.findall(r"(?:\nWRAP\(|int __wrap_)(\w+)", INJECTOR.read_text())
        ]
    return _make(flavour, "driver.so", sources, ["-w", f'-DCRULLER_PACKAGE="{PACKAGE}"'], link_options)


@cache
def arm64_driver():
    """Built as a wheel's is. It starts this machine's compiler, which then compiles for ARM64."""
    folder, build = ROOT / "build" / "host" / "arm64-driver", driver_build()
    options = [*build["write_headers"](folder / "include"), f'-DCRULLER_PACKAGE="{PACKAGE}"']
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        build["_link"](folder / "driver.so", "aarch64", [*options, *build["driver_sources"]()])
    return folder / "driver.so"


def host_command(flavour, shipped=False):
    if flavour == "arm64":
        return ["qemu-aarch64", "-cpu", "neoverse-n1", "-L", ARM64_LIBRARIES, host_program(flavour), arm64_driver()]
    # ThreadSanitizer's layout does not suit every kernel's random addresses.
    launcher = ["setarch", "-R"] if flavour == "thread" else []
    return [*launcher, host_program(flavour), SHIPPED_DRIVER if shipped or flavour == "plain" else driver(flavour)]


def run_host(*arguments, flavour="plain", shipped=False, under=(), settings=None, quiet=True, timeout=600, **keywords):
    """Returns what it printed. It must succeed, and unless told otherwise leave stderr empty."""
    environment = os.environ | HOST_SETTINGS | (settings or {})
    done = subprocess.run(
        [str(word) for word in (*under, *host_command(flavour, shipped), *arguments)],
        env={name: str(value) for name, value in environment.items() if value is not None},
        capture_output=True,
        encoding="latin-1",
        timeout=timeout,
        **keywords,
    )
    assert done.returncode == 0 and not (quiet and done.stderr), f"status {done.returncode}\n{done.stderr[-6000:]}"
    return done.stdout
