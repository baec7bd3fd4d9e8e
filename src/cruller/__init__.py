"""OpenCL that installs with pip. Only `cruller.ir` is public."""
