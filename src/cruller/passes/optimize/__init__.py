"""Passes that only make code faster. Any of them can be left out."""
