"""The passes that make a kernel check itself. `pipeline` runs them in order."""
