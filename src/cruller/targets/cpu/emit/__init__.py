"""From a kernel's regions and their schedule to a shared library."""
