"""Estimates, intervals and tests on plain arrays. Nothing here knows of drafts or topics."""
