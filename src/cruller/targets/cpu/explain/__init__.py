"""What `cruller explain` tells of a kernel: what becomes of each line, what it costs, and what would help."""
