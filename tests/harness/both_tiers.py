"""A `run` fixture for the suites whose every kernel is to meet quick code too, in `make test-long`."""

import pytest

from harness.configurations import GENERAL, QUICK
from harness.runner import Runner

_TIERS = [
    pytest.param(GENERAL, id="general"),
    pytest.param(QUICK, id="quick", marks=[pytest.mark.long, pytest.mark.cpu_only]),
]


@pytest.fixture(scope="session", params=_TIERS)
def run(request, queue):
    return Runner(queue, request.param)
