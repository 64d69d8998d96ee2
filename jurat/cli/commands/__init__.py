"""One module per command, each with a Cyclopts `app`. Its functions may be async, and may return an exit code."""
