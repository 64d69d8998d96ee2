"""Ranking generators by votes, with the limits of the method in plain sight. No I/O."""
