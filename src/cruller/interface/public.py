"""What `import cruller` offers."""

from cruller.frontend.errors import BuildError
from cruller.interface.checking import Report, check
from cruller.interface.compiling import Code, compile, explain
from cruller.interface.errors import UsageError
from cruller.interface.explanation import ExplainedKernel, ExplainedLine, Explanation
from cruller.interface.findings import Finding, Place
from cruller.interface.notebook import load_ipython_extension
from cruller.interface.passes import PassResults, apply_passes
from cruller.interface.profiling import Profile, Timing, profile
from cruller.interface.sharing import SharedArray, from_dlpack, make_stream_wait, to_dlpack, wait_for_stream

__all__ = [
    "BuildError",
    "Code",
    "ExplainedKernel",
    "ExplainedLine",
    "Explanation",
    "Finding",
    "PassResults",
    "Place",
    "Profile",
    "Report",
    "SharedArray",
    "Timing",
    "UsageError",
    "apply_passes",
    "check",
    "compile",
    "explain",
    "from_dlpack",
    "load_ipython_extension",
    "make_stream_wait",
    "profile",
    "to_dlpack",
    "wait_for_stream",
]
