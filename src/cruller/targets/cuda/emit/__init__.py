"""From a work-item's function and its schedule to PTX."""
