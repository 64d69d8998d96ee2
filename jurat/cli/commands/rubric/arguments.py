"""The arguments that the actions of `jurat rubric` share, and the versions that they name."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter, Token

from jurat.cli.options import about, text
from jurat.cli.tuning.names import known_name
from schemas.errors import BadInput
from workers.rubrics.lineage import Lineage
from workers.rubrics.rubric_store import RubricStore


def version_number(help: str) -> Parameter:
    return about("VERSION", help, converter=_number)


def _number(kind: object, tokens: Sequence[Token]) -> int:
    try:
        return int(tokens[0].value.lower().removeprefix("v"))
    except ValueError:
        raise ValueError("a version is a number, such as 2 or v2") from None


CriterionName = Annotated[str, about("CRITERION", "its name, in any letter case")]
AnyCriterion = Annotated[str | None, about("CRITERION", "default: all")]
Candidate = Annotated[int | None, version_number("default: the only candidate")]
Note = Annotated[str, text("why, for the history")]


def lineage_of(store: RubricStore, name: str) -> Lineage:
    return store.history.lineage(known_name(name, store.history.lineages))


def candidate_of(store: RubricStore, name: str, number: int | None) -> tuple[str, int]:
    """The criterion as the history spells it, and `number` or else that of its only candidate."""
    lineage = lineage_of(store, name)
    if number is not None:
        return lineage.criterion, number
    undecided = lineage.candidates or [version for version in lineage.versions.values() if version.undecided]
    if len(undecided) != 1:
        numbers = ", ".join(str(version.number) for version in undecided)
        raise BadInput(
            f"{lineage.criterion} has " + (f"the candidates {numbers}; name one" if numbers else "no candidate")
        )
    return lineage.criterion, undecided[0].number
