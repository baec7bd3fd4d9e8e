from harness.both_tiers import run  # noqa: F401
