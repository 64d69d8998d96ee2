"""The actions of `jurat rubric` that decide which version is live."""

from typing import Annotated

from jurat.cli.commands.rubric.arguments import Candidate, CriterionName, Note, candidate_of, lineage_of, version_number
from jurat.cli.installation import open_installation
from jurat.cli.options import By, Config, Json, about, flag
from jurat.cli.output import print_json
from jurat.cli.process import Process
from jurat.cli.tuning.display import say, tell, version_json
from jurat.cli.tuning.names import person
from jurat.cli.versions import startup_of
from schemas.errors import BadInput
from workers.rubrics.lineage import Version
from workers.rubrics.merge import change_in_words
from workers.rubrics.notices import say_what_differs
from workers.rubrics.rubric_store import signed


async def approve(
    criterion: Annotated[str | None, about("CRITERION", "its name, unless --all is given")] = None,
    version: Candidate = None,
    /,
    *,
    by: Annotated[str, about("NAME", "who approves, for the history")],
    all: Annotated[bool, flag("everything that these settings propose")] = False,
    replace: Annotated[bool, flag("with --all: make the settings live, even on another installation's topics")] = False,
    note: Note = "",
    json: Json = False,
    config: Config = None,
) -> None:
    """Make a candidate live."""
    if all == bool(criterion) or (replace and not all):
        raise BadInput("name one criterion, or give --all; --replace goes with --all")
    async with open_installation(config, any_installation=replace) as process:
        if criterion:
            store = process.rubrics
            return tell(await store.approve(*candidate_of(store, criterion, version), by, note), "is live.", json)
        changed = await _approve_all(process, signed(by), note, replace)
    if json:
        return print_json([version_json(each) for _, each in changed])
    lines = [
        f"{new.rubric.criterion} version {new.number} is live: "
        f"{change_in_words(old.rubric, new.rubric) if old else 'its first'}."
        for old, new in changed
    ]
    return say(*lines or ["These settings propose nothing that waits for approval."])


async def _approve_all(process: Process, by: str, note: str, replace: bool) -> list[tuple[Version | None, Version]]:
    """Each version that became live, after the one that it replaced."""
    process.settings.require_criteria()
    store, startup = process.rubrics, await startup_of(process, as_judge=True)
    before = {name: lineage.live for name, lineage in store.history.lineages.items()}
    await startup.propose()
    for name, lineage in list(store.history.lineages.items()) if replace else ():
        if not (wanted := startup.wanted(lineage)).says_the_same(lineage.live.rubric):
            await store.propose(name, lambda _, wanted=wanted: wanted, by, note)  # type: ignore[misc]
    while proposed := startup.proposed():
        await store.approve(proposed[0].rubric.criterion, proposed[0].number, by, note)
    say_what_differs(startup)
    pairs = [(before.get(name), each.live) for name, each in store.history.lineages.items()]
    return [(old, new) for old, new in pairs if not old or old.number != new.number]


async def reject(
    criterion: CriterionName,
    version: Candidate = None,
    /,
    *,
    by: By = None,
    note: Note = "",
    json: Json = False,
    config: Config = None,
) -> None:
    """Turn a candidate down."""
    async with open_installation(config) as process:
        name, number = candidate_of(process.rubrics, criterion, version)
        tell(await process.rubrics.reject(name, number, person(by), note), "is rejected.", json)


async def rollback(
    criterion: CriterionName,
    version: Annotated[int | None, version_number("one that was live (default: the one before the live one)")] = None,
    /,
    *,
    by: By = None,
    note: Note = "",
    json: Json = False,
    config: Config = None,
) -> None:
    """Make the previous version live again."""
    async with open_installation(config) as process:
        name = lineage_of(process.rubrics, criterion).criterion
        tell(await process.rubrics.rollback(name, person(by), note, to=version), "is live again.", json)
