"""What every suite shares: running a kernel on NumPy arrays, in this process or under other settings."""

from harness.arguments import Guarded, Local, Window
from harness.configurations import CONFIGURATIONS
from harness.runner import Runner, find_device
from harness.worker import Worker, WorkerError

__all__ = ["CONFIGURATIONS", "Guarded", "Local", "Runner", "Window", "Worker", "WorkerError", "find_device"]
