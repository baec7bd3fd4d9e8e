"""OpenCL that installs with pip. The names here are public, and so is `cruller.opt`, the interface for passes."""

__version__ = "0.1.0"

TYPE_CHECKING = False  # `typing` would slow the start of every command
if TYPE_CHECKING:
    from cruller.interface.public import *  # noqa: F403


def __getattr__(name: str) -> object:
    """The compiler's processes import this package too, and need none of the interface."""
    if not name.startswith("_") or name == "__all__":
        from importlib import import_module
        from importlib.util import find_spec

        part = find_spec(f"{__name__}.{name}")
        if not (part and part.origin):  # a folder without code is none
            public = import_module("cruller.interface.public")
            if name in (*public.__all__, "__all__"):
                return getattr(public, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    from cruller.interface.public import __all__

    return [*__all__, "__version__"]
