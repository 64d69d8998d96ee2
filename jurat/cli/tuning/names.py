"""Criteria and people, as the command line names them."""

import getpass
from collections.abc import Collection, Mapping
from typing import TypeVar

from schemas.errors import BadInput
from schemas.settings import NO_CRITERIA
from workers.rubrics.rubric_store import signed

C = TypeVar("C")

COMMAND_LINE = "the command line"
"""Who did something, where a command asks for no name."""


def known_name(name: str, criteria: Collection[str]) -> str:
    """The criterion of that name, in any letter case."""
    spelled = name if name in criteria else {each.casefold(): each for each in criteria}.get(name.strip().casefold())
    if spelled is None:
        raise BadInput(f"no criterion is named {name!r}; there are: {', '.join(criteria) or 'none'}")
    return spelled


def chosen_criteria(name: str | None, criteria: Mapping[str, C]) -> dict[str, C]:
    """The one of that name, or all."""
    if not criteria:
        raise BadInput(NO_CRITERIA)
    return {each: criteria[each] for each in ([known_name(name, criteria)] if name else criteria)}


def person(by: str | None) -> str:
    """Checked before any work is paid for."""
    try:
        return signed(getpass.getuser() if by is None else by)
    except (KeyError, OSError):
        raise BadInput("say who does this with --by NAME") from None
