"""The `jurat` command: its subcommands, their terminal output, and the table of roles."""
