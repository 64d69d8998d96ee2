"""The scorecard for people: a table, charts and a page."""
