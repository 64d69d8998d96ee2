"""Local SQLite copies of topics. Any of them can be deleted: a replay rebuilds it."""
