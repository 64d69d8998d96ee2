"""The failures that a person is told about in one line, with no traceback."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from pydantic import ValidationError


class BadInput(Exception):
    """A file, setting, argument or record is wrong, and trying again will not help. Commands exit 2."""


class Unavailable(Exception):
    """The broker, a model or the disk did not do its part. Commands exit 1."""


@dataclass(eq=False)
class ModelError(Exception):
    """The model has no usable answer to this input. It is neither a pass nor a fail."""

    cause: str
    model_is_well: Callable[[], Awaitable[bool]] | None = None
    """Asks the model the same kind of question with nothing of this input in it."""
    rejected: bool = False
    """The server itself laid the fault on the input."""

    def __str__(self) -> str:
        return self.cause

    def meaning(self, what: str) -> "ModelError":
        return replace(self, cause=f"{what}: {self.cause}")


def describe(error: ValidationError) -> str:
    """Name each wrong field and why, without quoting its value, which may be a secret or very long."""
    problems = []
    for problem in error.errors(include_input=False, include_url=False)[:5]:
        where = ".".join(str(part)[:60] for part in problem["loc"])
        why = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{where}: {why}" if where else why)
    return "; ".join(problems)
