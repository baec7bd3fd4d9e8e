"""OpenCL that installs with pip. Only `cruller.opt`, the interface for passes, is public."""

__version__ = "0.1.0"
