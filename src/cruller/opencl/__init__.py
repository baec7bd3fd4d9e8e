"""The OpenCL API table, and what the driver and the compiler share."""
