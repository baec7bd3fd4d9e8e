"""Turns the records of a checked run into findings, and those into words and files."""
