"""Cruller's SSA form: a subset of LLVM's, with the same text."""
