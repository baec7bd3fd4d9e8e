"""Reads what the driver records under `cruller profile`, and makes a summary and a timeline of it."""
