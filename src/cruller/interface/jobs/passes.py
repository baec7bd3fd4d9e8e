"""Loads a user's passes, to find their faults before any build does."""

from cruller.opt.application import make_setting

__all__ = ["make_setting"]
