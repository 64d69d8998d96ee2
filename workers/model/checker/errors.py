"""How a check can fail."""

from schemas.errors import BadInput, Unavailable


class CannotCheck(Exception):
    """The checker has no opinion of this text, and trying again will not help. The message names the cause."""


REPORTED: dict[str, type[Exception]] = {error.__name__: error for error in (CannotCheck, BadInput, Unavailable)}
"""The errors that the child process hands to its parent, by name."""
