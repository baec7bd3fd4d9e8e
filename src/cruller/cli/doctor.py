"""`cruller doctor`"""

import argparse
import json
import os
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from cruller import __version__
from cruller.cli.cache import ELSEWHERE, obstacle, usage
from cruller.cli.exposure import exposure
from cruller.cli.host import ICD_NAME, only_cruller, vulkan_choice
from cruller.cli.register import SYSTEM_VENDORS, default_vendors
from cruller.frontend.errors import BuildError
from cruller.interface.driver import DRIVER
from cruller.opencl.abi import VULKAN_SETTING
from cruller.service import cache
from cruller.service.settings import positive, read_settings

_REINSTALL = "install Cruller again, with `pip install --force-reinstall`"
_CORRECT = "correct it, or unset it"
_SELF_TEST_SECONDS = 300
_GPU_PLATFORM = "Cruller CUDA"
_WHY_UNAVAILABLE = re.compile(r"^cruller: GPU (\d+) is not available: (.*)$", re.MULTILINE)
_WHY_NO_GPU = re.compile(r"^cruller: no GPU is listed: (?P<reason>.*); (?P<remedy>.*)$", re.MULTILINE)
_OF_VULKAN = re.compile(r"^cruller: Vulkan: (.*)$", re.MULTILINE)
_REPORT_IT = "do not use this device, and send us this whole output"


class Finding(NamedTuple):
    subject: str
    text: str
    remedy: str = ""
    is_fatal: bool = True  # if it has a remedy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> int:
    failed = False
    for examine in (_installation, _settings, _registrations, _cache, _self_test, _vulkan):
        for finding in examine():
            mark = "ok" if not finding.remedy else "ERROR" if finding.is_fatal else "warning"
            text = finding.text.strip() + (f"\nremedy: {finding.remedy}" if finding.remedy else "")
            print(f"{mark:8}{finding.subject:12}{textwrap.indent(text, ' ' * 20).lstrip()}", flush=True)
            failed |= mark == "ERROR"
    return int(failed)


def _installation() -> Iterator[Finding]:
    yield Finding("Cruller", f"{__version__} in {DRIVER.parent}")
    yield Finding("Python", f"{sys.version.split()[0]} at {sys.executable}")
    yield Finding("driver", str(DRIVER)) if DRIVER.is_file() else Finding("driver", f"{DRIVER} is missing", _REINSTALL)
    for name in ("llvmlite", "ziglang", "pyopencl"):
        try:
            yield Finding(name, metadata.version(name))
        except metadata.PackageNotFoundError:
            yield Finding(name, "is not installed", _REINSTALL)


def _settings() -> Iterator[Finding]:
    for name in sorted(os.environ):
        if name.startswith(("CRULLER_", "OCL_ICD_", "OPENCL_VENDOR_PATH")):
            yield Finding("setting", f"{name}={os.environ[name]!r}")
    try:
        read_settings(os.environ)
        cache.size_limit()
    except BuildError as error:
        yield Finding("setting", str(error).removeprefix("error: "), _CORRECT)
    # The driver reads these two, and takes the default for a value that it does not know.
    try:
        positive(os.environ, "CRULLER_THREADS", 1)
    except BuildError as error:
        yield Finding("setting", str(error).removeprefix("error: "), _CORRECT, is_fatal=False)
    if os.environ.get("CRULLER_TRIALS", "") not in ("", "on", "off"):
        yield Finding("setting", "CRULLER_TRIALS is neither 'on' nor 'off'", _CORRECT, is_fatal=False)
    if os.environ.get("CRULLER_SPECIALIZE", "") not in ("", "never", "always"):
        yield Finding("setting", "CRULLER_SPECIALIZE is neither 'never' nor 'always'", _CORRECT, is_fatal=False)
    if os.environ.get(VULKAN_SETTING, "") not in ("", "0", "1", "all"):
        yield Finding("setting", f"{VULKAN_SETTING} is neither '1' nor 'all'", _CORRECT, is_fatal=False)


def _registrations() -> Iterator[Finding]:
    paths = [path for folder in sorted({SYSTEM_VENDORS, default_vendors()}) if (path := folder / ICD_NAME).is_file()]
    if not paths:
        yield Finding("registered", "no: programs other than PyOpenCL's need `cruller run` or `cruller register`")
    for path in paths:
        named = Path(os.fsdecode(path.read_bytes()).strip())
        if named.is_file() and DRIVER.is_file() and named.samefile(DRIVER):
            yield _own_registration(path)
        else:
            state = "another installation" if named.is_file() else "which is gone"
            remedy = f"`cruller register --vendors {path.parent}`, or `unregister` likewise"
            yield Finding("registered", f"{path} names {named}, {state}", remedy, is_fatal=False)


def _own_registration(path: Path) -> Finding:
    try:
        right = exposure(path.parent)
    except PermissionError as error:
        return Finding("registered", f"{path}; who can change {error.filename} is not known")
    if not right:
        return Finding("registered", str(path))
    text = f"{path} is unsafe: {right.writer} can change {right.path}, and so run code in other users' programs"
    return Finding("registered", text, f"remove {path}; `cruller register` then says how to install", is_fatal=False)


def _cache() -> Iterator[Finding]:
    folder = cache.default_folder()
    if folder is None:
        yield Finding("cache", "none, so each run compiles anew", ELSEWHERE, is_fatal=False)
        return
    text, remedy = obstacle(folder) or (f"has {usage(folder)}", "")
    yield Finding("cache", f"{folder} {text}", remedy, is_fatal=False)


def _self_test() -> Iterator[Finding]:
    command = [sys.executable, "-P", "-m", "cruller.cli.self_test"]
    environment = {**os.environ, "PYOPENCL_NO_CACHE": "1", "CRULLER_LOG": "1", VULKAN_SETTING: ""}
    try:
        outcome = subprocess.run(command, env=environment, capture_output=True, timeout=_SELF_TEST_SECONDS)
    except subprocess.TimeoutExpired:
        remedy = f"see where it stops with `CRULLER_LOG=1 {' '.join(command)}`"
        yield Finding("self-test", f"took over {_SELF_TEST_SECONDS} s", remedy)
        return
    log = outcome.stderr.decode(errors="replace")
    if outcome.returncode:
        remedy = f"try `cruller run -- cruller doctor`, which leaves other drivers out; or {_REINSTALL}"
        yield Finding("self-test", f"ended with status {outcome.returncode}\n{log[-2000:]}", remedy)
        return
    report = json.loads(outcome.stdout.splitlines()[-1])
    listed, count = f"PyOpenCL lists {', '.join(report['platforms']) or 'none'}", report["platforms"].count("Cruller")
    if count == 1:
        yield Finding("platforms", listed)
    elif count:
        remedy = "name Cruller only once in the .icd files and OCL_ICD_FILENAMES together"
        yield Finding("platforms", listed, remedy, is_fatal=False)
    else:
        yield Finding("platforms", listed, "this PyOpenCL has another loader: use `cruller run` or `cruller register`")
    if count and _GPU_PLATFORM not in report["platforms"]:
        yield _missing_gpu(log)
    for passed, text in report["tests"]:
        yield Finding("self-test", text, "" if passed else f"mend what the message names, or {_REINSTALL}")
    for gpu, reason in _WHY_UNAVAILABLE.findall(log):
        yield Finding("GPU", f"{gpu} is not available: {reason}", "mend that, or hide it with CUDA_VISIBLE_DEVICES")


def _missing_gpu(log: str) -> Finding:
    if why := _WHY_NO_GPU.search(log):
        return Finding("GPU", f"none is listed: {why['reason']}", why["remedy"], is_fatal=False)
    return Finding("GPU", "none is listed: NVIDIA's kernel driver shows no card, in /dev or /proc/driver/nvidia")


def _vulkan() -> Iterator[Finding]:
    """In a process of its own, which a faulty driver may end. That is an error only for a user who relies on it."""
    if not DRIVER.is_file():
        return
    is_on = os.environ.get(VULKAN_SETTING) in ("1", "all")
    command = [sys.executable, "-P", "-m", "cruller.cli.vulkan_test"]
    with only_cruller({"PYOPENCL_NO_CACHE": "1", "CRULLER_LOG": "1", VULKAN_SETTING: vulkan_choice()}) as environment:
        try:
            outcome = subprocess.run(command, env=environment, capture_output=True, timeout=_SELF_TEST_SECONDS)
        except subprocess.TimeoutExpired:
            yield Finding("Vulkan", f"the self-test took over {_SELF_TEST_SECONDS} s", _REPORT_IT, is_on)
            return
    log = outcome.stderr.decode(errors="replace")
    for text in _OF_VULKAN.findall(log):
        yield Finding("Vulkan", text if is_on else text.replace(" is listed,", " could be used,"))
    tests = [json.loads(line) for line in outcome.stdout.splitlines() if line.startswith(b"[")]
    for passed, text in tests:
        yield Finding("Vulkan", text, "" if passed else _REPORT_IT, is_on)
    if outcome.returncode:
        yield Finding(
            "Vulkan", f"the self-test ended with status {outcome.returncode}\n{log[-2000:]}", _REPORT_IT, is_on
        )
    elif tests and not is_on:
        yield Finding("Vulkan", f"to use it, set {VULKAN_SETTING}=1 or start a program with `cruller run --vulkan`")
