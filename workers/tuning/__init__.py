"""Closing the loop: rubric versions, the benchmark, tuning, retuning and shadow judging."""
