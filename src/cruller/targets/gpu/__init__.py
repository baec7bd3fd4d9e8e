"""What the targets for GPUs share: threads in a grid, each of which runs one or more work-items."""
