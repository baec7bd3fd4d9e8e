"""What `cruller explain` tells of a kernel on a GPU: how warps reach memory, where they part, and their registers."""
