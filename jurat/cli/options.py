"""How commands declare their options, and the options that several commands share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Any, TypeVar, dataclass_transform

from cyclopts import App, Parameter, Token, convert

T = TypeVar("T")


def command(name: str, epilogue: str | None = None) -> App:
    """A command of `jurat`. It takes no --version, which a person may mean for a rubric's."""
    return App(name=name, help_epilogue=epilogue, version_flags=())


@dataclass_transform(kw_only_default=True, frozen_default=True)
def option_group(fields: type[T]) -> type[T]:
    """Make a frozen dataclass. A command with a parameter of this type takes each field as an option."""
    return Parameter(name="*")(dataclass(frozen=True, kw_only=True)(fields))


def about(metavar: str, help: str, **more: Any) -> Parameter:
    """An argument's or an option's line in --help."""
    return Parameter(metavar=metavar, help=help, **more)


def flag(help: str) -> Parameter:
    return Parameter(help=help)


def text(help: str) -> Parameter:
    """A person's own words, which may begin with a hyphen."""
    return about("TEXT", help, allow_leading_hyphen=True, validator=_not_an_option)


def _not_an_option(kind: Any, given: str | tuple[str, ...] | None) -> None:
    for words in [given] if isinstance(given, str) else given or ():
        if words.startswith("--") and " " not in words:
            raise ValueError("the text is missing")


def whole(help: str, metavar: str = "N") -> Parameter:
    """A whole number. Cyclopts would round 2.5."""
    return about(metavar, help, converter=_whole)


def _whole(kind: Any, tokens: Sequence[Token]) -> int | tuple[int, ...]:
    try:
        numbers = tuple(int(token.value) for token in tokens)
    except ValueError:
        raise ValueError("must be a whole number") from None
    return numbers if kind == tuple[int, ...] else numbers[0]


def any_case(help: str) -> Parameter:
    """A choice that may be typed in any letter case."""
    return Parameter(help=help, converter=_lowered)


def _lowered(kind: Any, tokens: Sequence[Token]) -> Any:
    return convert(kind, [token.evolve(value=token.value.lower()) for token in tokens])


def column_option(name: str, of: str = "") -> Parameter:
    """`NAME FIELD=HEADER`, repeatable, gathered in a dictionary."""
    help = f"read FIELD from this column{of}"
    return about("FIELD=HEADER", help, name=name, converter=_columns, accepts_keys=False, n_tokens=-1)


def _columns(kind: Any, tokens: Sequence[Token]) -> dict[str, str]:
    columns = {}
    for token in tokens:
        field, _, header = (part.strip() for part in token.value.partition("="))
        if not field or not header:
            raise ValueError("takes FIELD=HEADER, such as id=SKU")
        # In `context.Genre`, the key keeps its letter case.
        name, dot, key = field.partition(".")
        columns[name.lower() + dot + key] = header
    return columns


NO_COLUMNS: Mapping[str, str] = MappingProxyType({})

Config = Annotated[Path | None, about("FILE", "settings (default: ./jurat.toml)")]
Json = Annotated[bool, flag("print JSON")]
Columns = Annotated[Mapping[str, str], column_option("--column")]
By = Annotated[str | None, about("NAME", "who does this, for the history (default: your login name)")]
OnlyCriterion = Annotated[str | None, about("NAME", "only this criterion")]
CurrentGuidelineOnly = Annotated[bool, flag("leave out labels given under another guideline")]
ExplanationsFile = Annotated[str, about("FILE", "explanations as JSON Lines, JSON, CSV or .xlsx; - for stdin")]
OutputFile = Annotated[str, about("FILE", ".jsonl, .json or .csv (default: stdout)")]
