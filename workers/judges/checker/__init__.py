"""The checker: a small entailment model that says, on the CPU, whether a context supports a text."""

from workers.judges.checker.checker import DEFAULT_MODEL, Checker
from workers.judges.checker.errors import CannotCheck
from workers.judges.checker.result import Checked

__all__ = ["DEFAULT_MODEL", "CannotCheck", "Checked", "Checker"]
