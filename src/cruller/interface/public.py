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
    "Timing",
    "UsageError",
    "apply_passes",
    "check",
    "compile",
    "explain",
    "load_ipython_extension",
    "profile",
]
