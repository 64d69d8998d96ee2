"""One module per command. Each has `configure(parser)` and `run(args)`, which may be async, for the exit code."""
