import os
from pathlib import Path

import pytest
from harness.vulkan import VALIDATION


@pytest.fixture(scope="session")
def tools():
    """The folder with conda-forge's lavapipe, Vulkan's loader, headers and layers, and spirv-tools."""
    folder = Path(os.environ.get("CRULLER_TEST_VULKAN", Path(__file__).parents[2] / "build" / "vulkan"))
    if not (folder / "lib" / "libvulkan_lvp.so").exists():
        (pytest.fail if os.environ.get("CRULLER_CI") == "1" else pytest.skip)("run `make vulkan-tools` first")
    return folder.resolve()


@pytest.fixture(scope="session")
def lavapipe(tools, tmp_path_factory):
    """An environment in which it is the only Vulkan device, and is validated."""
    libraries = tmp_path_factory.mktemp("vulkan")  # only these: the folder also has a C++ library of its own
    for name in ("libvulkan.so.1", "libVkLayer_khronos_validation.so"):
        (libraries / name).symlink_to(tools / "lib" / name)
    own = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "CRULLER_TEST_"))}
    (driver,) = tools.glob("share/vulkan/icd.d/lvp_icd.*json")
    found = {"VK_DRIVER_FILES": str(driver), "VK_LAYER_PATH": str(tools / "share" / "vulkan" / "explicit_layer.d")}
    return own | found | VALIDATION | {"LD_LIBRARY_PATH": str(libraries), "CRULLER_VULKAN": "all"}
