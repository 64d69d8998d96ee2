"""jurat rubric propose"""

import logging
from collections.abc import Sequence
from typing import Annotated, TypeVar

from jurat.cli.commands.rubric.arguments import CriterionName, Note, lineage_of
from jurat.cli.installation import open_installation
from jurat.cli.options import By, Config, Json, about, flag, option_group, text, whole
from jurat.cli.process import Process
from jurat.cli.tuning.display import say, tell
from jurat.cli.tuning.names import person
from jurat.cli.versions import judge_models, startup_of
from jurat.files.benchmark import read_rubric_file
from schemas.errors import BadInput
from schemas.rubrics import Evidence, JudgeModel, Rubric
from schemas.savings import Savings
from schemas.settings import Settings
from workers.rubrics.configured import with_words_of
from workers.rubrics.lineage import Lineage
from workers.rubrics.merge import edited
from workers.rubrics.text import rubric_diff

log = logging.getLogger(__name__)

T = TypeVar("T")


@option_group
class Edits:
    guideline: Annotated[str | None, text("a new guideline; rules and anchors are kept")] = None
    rule: Annotated[tuple[str, ...], text("add a rule")] = ()
    drop_rule: Annotated[tuple[int, ...], whole("1 is the first")] = ()
    drop_anchor: Annotated[tuple[int, ...], whole("1 is the first")] = ()
    drop_screens: Annotated[bool, flag("have the judge answer every draft again")] = False
    file: Annotated[str | None, about("FILE", "the output of `tune --json` or `rubric export`", name="--from")] = None
    model: Annotated[str | None, about("NAME", "another judge model, on the same server")] = None
    judge: Annotated[str | None, about("TABLE", "the model, or the server, of another table of [models]")] = None


async def propose(
    criterion: CriterionName,
    /,
    *,
    edits: Edits = Edits(),
    by: By = None,
    note: Note = "",
    json: Json = False,
    config: Config = None,
) -> None:
    """Make a candidate from the live version.

    With no option that edits it, what the settings say of the criterion is proposed.
    """
    async with open_installation(config) as process:
        lineage = lineage_of(process.rubrics, criterion)
        name, base = lineage.criterion, lineage.live.rubric.version
        rubric, evidence, savings = await _edited(process, lineage, edits)
        version = await process.rubrics.propose(name, lambda _: rubric, person(by), note, base, evidence, savings)
    if not json:
        say(*rubric_diff(lineage.version(version.base).rubric, version.rubric), "")
        if evidence and evidence.caution:
            say(evidence.caution, "")
    tell(version, f"is a candidate. To make it live: jurat rubric approve {name} {version.number} --by NAME", json)


async def _edited(process: Process, lineage: Lineage, edits: Edits) -> tuple[Rubric, Evidence | None, Savings | None]:
    """The live rubric with these edits, and the evidence in their file if it measured just that change."""
    name, guideline, given = lineage.criterion, edits.guideline, None
    if edits.file and (given := read_rubric_file(edits.file).get(name)) is None:
        raise BadInput(f"{edits.file} has no rubric for {name}")
    live = start = lineage.live.rubric
    if given:
        start = with_words_of(live, given.definition)
        if given.savings and given.definition.screens and not start.screens:
            raise BadInput(f"the screens in {edits.file} were not fitted to the live judge; run `jurat tune --cost`")
    if edits.model or edits.judge:
        start = edited(start, {"judge": await _judge(process.settings, live, edits.judge, edits.model)})
    elif guideline is None and not (given or edits.rule or edits.drop_rule or edits.drop_anchor or edits.drop_screens):
        process.settings.require_criteria()
        start = (await startup_of(process, as_judge=True)).wanted(lineage)
    added = [" ".join(rule.split()) for rule in edits.rule]
    if not all(added):
        raise BadInput("a rule is blank")

    rubric = edited(
        start,
        {
            "guideline": start.guideline if guideline is None else guideline.strip(),
            "rules": tuple(dict.fromkeys([*_without(start.rules, edits.drop_rule, "rule"), *added])),
            "anchors": tuple(_without(start.anchors, edits.drop_anchor, "anchor")),
        },
    )
    rubric = rubric.unscreened if edits.drop_screens else rubric
    evidence, savings = (given.evidence, given.savings) if given else (None, None)
    if given and (evidence or savings) and given.diff != "\n".join(rubric_diff(live, rubric)):
        log.warning("%s measured another change than this one, so its figures are not kept as evidence", edits.file)
        evidence = savings = None
    return rubric, evidence, savings


async def _judge(settings: Settings, live: Rubric, table: str | None, model: str | None) -> JudgeModel:
    """The model of a table, or another on its server. Its prices are known only if some table names it."""
    table, known = table or (live.judge.table if live.judge else "judge"), await judge_models(settings)
    if table not in known:
        raise BadInput(f"the settings have no table [models.{table}] that names a model")
    prices = next((each.prices for each in (known[table], *known.values()) if model in (None, each.name)), {})
    return known[table].model_copy(update={"name": model or known[table].name, "prices": prices})


def _without(parts: Sequence[T], numbers: Sequence[int], what: str) -> list[T]:
    if wrong := [number for number in numbers if not 1 <= number <= len(parts)]:
        raise BadInput(f"there is no {what} {wrong[0]}: the rubric has {len(parts)}")
    return [part for number, part in enumerate(parts, 1) if number not in numbers]
