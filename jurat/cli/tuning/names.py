"""Criteria and people, as the command line names them."""

import argparse
import getpass
from collections.abc import Collection

from schemas.errors import BadInput
from schemas.settings import Settings
from workers.rubrics.rubric_store import signed

COMMAND_LINE = "the command line"
"""Who did something, where a command asks for no name."""


def known_name(name: str, criteria: Collection[str]) -> str:
    """The criterion of that name, in any letter case."""
    spelled = name if name in criteria else {each.casefold(): each for each in criteria}.get(name.strip().casefold())
    if spelled is None:
        raise BadInput(f"no criterion is named {name!r}; there are: {', '.join(criteria) or 'none'}")
    return spelled


def chosen_criteria(name: str | None, settings: Settings) -> list[str]:
    if not settings.criteria:
        settings.require_criteria()
    return [known_name(name, settings.criteria)] if name else list(settings.criteria)


def add_by_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by", metavar="NAME", help="who does this, for the history (default: your login name)")


def person(args: argparse.Namespace) -> str:
    """Checked before any work is paid for."""
    try:
        return signed(getpass.getuser() if args.by is None else args.by)
    except (KeyError, OSError):
        raise BadInput("say who does this with --by NAME") from None
