"""Fixtures for every suite. `--platform` points them at another platform, and `--long` adds the long tests."""

import os
import shutil
import tempfile
from traceback import format_exception_only

import pyopencl as cl
import pytest
from harness import CONFIGURATIONS, Runner, Worker, find_device
from harness.abilities import abilities
from harness.configurations import EMULATED, GENERAL, STRICT, USUAL
from harness.emulated import Emulated
from harness.host_programs import ARM64_LIBRARIES
from harness.vulkan import BEYOND_THE_LEAST, VALIDATION, VULKAN_PLATFORM

CPU_PLATFORM = "Cruller"


def pytest_addoption(parser):
    parser.addoption("--platform", default=CPU_PLATFORM, help="the platform to test, such as 'Cruller CUDA'")
    parser.addoption("--ptx", action="store_true", help="also assemble the PTX of each kernel that a test runs")
    parser.addoption("--validate", action="store_true", help="end a process in which Vulkan's validation finds fault")
    parser.addoption("--least", action="store_true", help="give a Vulkan device no more than Cruller requires")
    parser.addoption("--long", action="store_true", help="also run the tests marked long")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: too slow for `make test`; --long or `-m long` runs it")
    config.addinivalue_line("markers", "cpu_only: concerns only Cruller's CPU device")
    config.addinivalue_line("markers", "needs(ability): skipped on a device without it: see harness/abilities.py")
    os.environ["CRULLER_TEST_PTX"] = "1" * config.getoption("ptx")
    if config.getoption("platform") == VULKAN_PLATFORM:
        os.environ.setdefault("CRULLER_VULKAN", "all")
    if config.getoption("least"):
        os.environ["CRULLER_VULKAN_LEAST"] = "1"
    if config.getoption("validate"):
        os.environ.update(VALIDATION)
    cache = tempfile.mkdtemp(prefix="cruller-tests-")
    config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))
    os.environ.update(
        STRICT, CRULLER_CACHE_DIR=cache, PYOPENCL_NO_CACHE="1", CRULLER_TEST_PLATFORM=config.getoption("platform")
    )


def pytest_generate_tests(metafunc):
    if "configuration" in metafunc.fixturenames:
        on_cpu = metafunc.config.getoption("platform") == CPU_PLATFORM
        names = [*CONFIGURATIONS, *EMULATED] if on_cpu else ["general", "hot"]
        cases = [pytest.param(name, marks=[] if name in USUAL else pytest.mark.long) for name in names]
        metafunc.parametrize("configuration", cases)


def pytest_collection_modifyitems(config, items):
    unwanted = set()
    if not config.getoption("long") and "long" not in config.getoption("markexpr"):
        unwanted.add("long")
    if config.getoption("platform") != CPU_PLATFORM:
        unwanted.add("cpu_only")
    left_out = {item for item in items if any(marker.name in unwanted for marker in item.iter_markers())}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except Exception as error:
        if item.config.getoption("least") and (found := BEYOND_THE_LEAST.search("".join(format_exception_only(error)))):
            pytest.skip(f"the least device refuses it: {found[0]}")
        raise


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs") if item.config.getoption("platform") != CPU_PLATFORM else ():
        if not abilities(find_device())[marker.args[0]]:
            pytest.skip(f"the device has no {marker.args[0]}")


@pytest.fixture(scope="session")
def device():
    return find_device()


@pytest.fixture(scope="session")
def sub_group_size(device):
    """Of a kernel that requires none."""
    return device.preferred_work_group_size_multiple


@pytest.fixture(scope="session")
def context(device):
    return cl.Context([device])


@pytest.fixture(scope="session")
def queue(context):
    return cl.CommandQueue(context)


@pytest.fixture(scope="session")
def run(queue):
    """A `Runner` of general code: `run(source, out, x, np.int32(3), size=(8, 8), local=(4, 4))`."""
    return Runner(queue, GENERAL)


@pytest.fixture(scope="session")
def workers():
    """A `Worker` for each configuration, by name."""
    without_ptx = {name: {"CRULLER_TEST_PTX": ""} for name in CONFIGURATIONS if name != "general"}  # once is enough
    workers = {name: Worker(settings | without_ptx.get(name, {})) for name, settings in CONFIGURATIONS.items()}
    yield workers
    for worker in workers.values():
        worker.close()


@pytest.fixture(scope="session")
def emulators(tool):
    """Like `workers`, on the ARM64 driver under qemu."""
    tool("qemu-aarch64")
    tool(ARM64_LIBRARIES / "lib" / "ld-linux-aarch64.so.1")
    emulators = {name: Emulated(settings) for name, settings in EMULATED.items()}
    yield emulators
    for emulator in emulators.values():
        emulator.close()


@pytest.fixture
def run_each(request, workers, configuration):
    """Like `run`, but the test is repeated for each vector width, variant and instruction set."""
    return (request.getfixturevalue("emulators") if configuration in EMULATED else workers)[configuration]


@pytest.fixture(scope="session")
def tool():
    """`tool("clinfo")` is that program's path. Where it is missing the test skips, or in CI fails."""

    def find(name):
        path = shutil.which(name)
        if path is None:
            (pytest.fail if os.environ.get("CRULLER_CI") == "1" else pytest.skip)(f"{name} is not installed")
        return path

    return find
