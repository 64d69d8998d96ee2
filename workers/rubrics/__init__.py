"""Rubric versions: their history, how it is changed, and what start-up proposes."""
