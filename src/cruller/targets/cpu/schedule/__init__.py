"""What can be chosen about a kernel's code for a CPU, and how it is chosen."""
