"""From OpenCL C or SPIR-V to a portable module and its kernel signatures."""
