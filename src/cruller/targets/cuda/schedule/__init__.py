"""What can be chosen about a kernel's code for a GPU, and how it is chosen."""
