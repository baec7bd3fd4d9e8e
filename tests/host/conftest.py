import pytest
from harness.host_programs import run_host


@pytest.fixture(scope="session")
def host(tool):
    """`host("scenarios", "images", flavour="address")` runs the C host program."""
    tool("gcc")
    return run_host


@pytest.fixture
def empty_cache(tmp_path):
    """Settings under which every build reaches the compiler."""
    return {"CRULLER_CACHE_DIR": str(tmp_path / "cache")}
