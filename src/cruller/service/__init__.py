"""The compiler process, program binaries and the cache."""
