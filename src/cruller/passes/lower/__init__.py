"""Passes that a target needs."""
