"""OpenCL that installs with pip. Only `cruller.ir` is public."""

__version__ = "0.1.0"
