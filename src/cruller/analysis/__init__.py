"""Analyses: they read the IR and never change it."""
