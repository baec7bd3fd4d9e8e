"""Passes that cut a work-item's code where other items must get their turn."""
