"""What `apart` runs in a process of its own, where LLVM may be loaded."""
