"""The tools as functions, for Python programs, notebooks and the commands. Only `jobs` ever loads LLVM."""
