"""Screens: cheap opinions that answer in the judge's place, within a bound on how often they differ from it."""
