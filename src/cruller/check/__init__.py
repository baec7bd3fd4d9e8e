"""The checker: passes that instrument a kernel, and what turns their records into reports."""
