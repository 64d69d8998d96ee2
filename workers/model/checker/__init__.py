"""The checker: a small entailment model that says, on the CPU, whether a context supports a text."""

from workers.model.checker.checker import Checker
from workers.model.checker.errors import CannotCheck
from workers.model.checker.result import Checked

__all__ = ["CannotCheck", "Checked", "Checker"]
