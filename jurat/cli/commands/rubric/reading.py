"""The actions of `jurat rubric` that only read."""

from typing import Annotated

from jurat.cli.commands.rubric.arguments import AnyCriterion, CriterionName, lineage_of, version_number
from jurat.cli.installation import open_installation
from jurat.cli.options import Config, Json
from jurat.cli.output import print_json, print_table
from jurat.cli.process import Process
from jurat.cli.tuning.display import print_evidence, print_savings, print_shadowing, rubric_json, say, version_json
from schemas.rubrics import RubricEvent
from workers.rubrics.lineage import Lineage, Version
from workers.rubrics.rubric_store import RubricStore
from workers.rubrics.text import judging_terms, rubric_diff, rubric_text


def _lineages(store: RubricStore, name: str | None) -> list[Lineage]:
    return [lineage_of(store, name)] if name else list(store.history.lineages.values())


async def list_versions(criterion: AnyCriterion = None, /, *, json: Json = False, config: Config = None) -> None:
    """List the versions, and which are live or waiting."""
    async with open_installation(config) as process:
        found = [
            (each, version) for each in _lineages(process.rubrics, criterion) for version in each.versions.values()
        ]
    if json:
        return print_json([version_json(version) | {"removed": lineage.removed} for lineage, version in found])
    rows = [
        (
            lineage.criterion + (" (removed)" if version.rubric.removed else ""),
            *(version.number, version.status.replace("_", " "), version.base),
            *(len(version.rubric.rules), len(version.rubric.anchors), version.proposal.by, _when(version.proposal)),
            version.decision.by if version.decision and version.decision is not version.proposal else None,
        )
        for lineage, version in found
    ]
    header = (
        "criterion",
        "version ",
        "status",
        "base ",
        "rules ",
        "anchors ",
        "proposed by",
        "at (UTC)",
        "status set by",
    )
    return print_table(header, rows)


async def history(criterion: AnyCriterion = None, /, *, json: Json = False, config: Config = None) -> None:
    """Show who did what, when, and on what evidence."""
    async with open_installation(config) as process:
        events = sorted(
            (e for lineage in _lineages(process.rubrics, criterion) for e in lineage.events), key=lambda e: e.at
        )
    if json:
        return print_json(events)
    rows = [(_when(e), e.criterion, e.action.replace("_", " "), e.version, e.by, _grounds(e)) for e in events]
    return print_table(("time (UTC)", "criterion", "what", "version ", "by", "note"), rows)


def _when(event: RubricEvent) -> str:
    return f"{event.at:%Y-%m-%d %H:%M:%S}"


def _grounds(event: RubricEvent) -> str:
    share = "" if event.share is None else f"On {100 * event.share:g}% of decisions."
    episodes = f"Drift: {', '.join(event.episodes)}" if event.episodes else ""
    return " ".join(filter(None, (event.note, share, episodes)))


async def export(criterion: AnyCriterion = None, /, *, json: Json = False, config: Config = None) -> None:
    """Print the live rubrics as JSON."""
    async with open_installation(config) as process:
        lineages = [
            each
            for each in _lineages(process.rubrics, criterion)
            if criterion or each.criterion in process.rubrics.history.live
        ]
    print_json({"criteria": {each.criterion: rubric_json(each.live.rubric) for each in lineages}})


async def show(
    criterion: CriterionName,
    version: Annotated[int | None, version_number("default: the live one")] = None,
    /,
    *,
    json: Json = False,
    config: Config = None,
) -> None:
    """Print a version, with its evidence."""
    async with open_installation(config) as process:
        lineage = lineage_of(process.rubrics, criterion)
        await _present(process, lineage.live if version is None else lineage.version(version), None, json)


async def diff(
    criterion: CriterionName,
    version: Annotated[int | None, version_number("default: the newest candidate, else the live one")] = None,
    other: Annotated[int | None, version_number("go from VERSION to this (default: from its base to VERSION)")] = None,
    /,
    *,
    json: Json = False,
    config: Config = None,
) -> None:
    """Show what a version changes, with its test and shadow evidence."""
    async with open_installation(config) as process:
        lineage = lineage_of(process.rubrics, criterion)
        named = [lineage.live, *lineage.candidates][-1] if version is None else lineage.version(version)
        if other is None:
            await _present(process, named, lineage.version(named.base or named.number), json)
        else:
            await _present(process, lineage.version(other), named, json)


async def _present(process: Process, version: Version, against: Version | None, as_json: bool) -> None:
    rubric = version.rubric
    terms = [f"{name}: {value}" for name, value in judging_terms(rubric).items()]
    lines = rubric_diff(against.rubric, rubric) if against else [rubric_text(rubric), "", *terms]
    shadowing = (await process.shadow.ready()).summary(rubric.criterion, version.number)
    if as_json:
        changes = {"against": against.number, "diff": "\n".join(lines)} if against else {}
        return print_json(version_json(version) | changes | {"shadow": shadowing})
    compared = f", against version {against.number}" if against else ""
    say(f"{rubric.criterion} version {version.number} ({version.status.replace('_', ' ')}){compared}", "", *lines)
    # The evidence compares a version with its base, and says nothing of any other pair.
    if against is None or against.number == version.base:
        if version.proposal.savings:
            say("")
            print_savings(version.proposal.savings)
        if version.evidence:
            say("")
            print_evidence(version.evidence)
        if shadowing.judged:
            say("")
            print_shadowing(shadowing)
    return None
