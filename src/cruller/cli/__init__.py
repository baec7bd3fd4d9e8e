"""The `cruller` command, one subcommand a file."""
