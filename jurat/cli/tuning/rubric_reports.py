"""The actions of `jurat rubric` that only read."""

import argparse
from typing import Any

from jurat.cli.output import print_json, print_table
from jurat.cli.process import Process
from jurat.cli.tuning.display import print_evidence, print_shadowing, rubric_json, say
from jurat.cli.tuning.names import known_name
from schemas.rubrics import RubricEvent
from workers.rubrics.lineage import Lineage, Version
from workers.rubrics.rubric_store import RubricStore
from workers.rubrics.text import judging_terms, rubric_diff, rubric_text


def lineage_of(store: RubricStore, name: str) -> Lineage:
    return store.history.lineage(known_name(name, store.history.lineages))


def _lineages(store: RubricStore, name: str | None) -> list[Lineage]:
    return [lineage_of(store, name)] if name else list(store.history.lineages.values())


def version_json(version: Version) -> dict[str, Any]:
    rubric, made, decided = version.rubric, version.proposal, version.decision
    return {
        "criterion": rubric.criterion,
        "version": version.number,
        "status": version.status,
        "base": version.base,
        "guideline_version": rubric.guideline_version,
        "proposed": made.model_dump(include={"by", "at", "origin", "note", "episodes"}),
        "decided": decided and decided.model_dump(include={"action", "by", "at", "note"}),
        **rubric_json(rubric),
        "evidence": version.evidence,
    }


async def list_versions(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    found = [
        (lineage, version) for lineage in _lineages(store, args.criterion) for version in lineage.versions.values()
    ]
    if args.json:
        return print_json([version_json(version) | {"removed": lineage.removed} for lineage, version in found])
    rows = [
        (
            lineage.criterion + (" (removed)" if lineage.removed else ""),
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


async def history(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    events = sorted((e for lineage in _lineages(store, args.criterion) for e in lineage.events), key=lambda e: e.at)
    if args.json:
        return print_json(events)
    rows = [(_when(e), e.criterion, e.action.replace("_", " "), e.version, e.by, _grounds(e)) for e in events]
    return print_table(("time (UTC)", "criterion", "what", "version ", "by", "note"), rows)


def _when(event: RubricEvent) -> str:
    return f"{event.at:%Y-%m-%d %H:%M:%S}"


def _grounds(event: RubricEvent) -> str:
    share = "" if event.share is None else f"On {100 * event.share:g}% of decisions."
    episodes = f"Drift: {', '.join(event.episodes)}" if event.episodes else ""
    return " ".join(filter(None, (event.note, share, episodes)))


async def export(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    lineages = [
        each for each in _lineages(store, args.criterion) if args.criterion or each.criterion in store.history.live
    ]
    print_json({"criteria": {each.criterion: rubric_json(each.live.rubric) for each in lineages}})


async def show(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    lineage = lineage_of(store, args.criterion)
    version = lineage.live if args.version is None else lineage.version(args.version)
    await _present(process, version, None, args.json)


async def diff(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    lineage = lineage_of(store, args.criterion)
    if args.other is not None:
        before, after = lineage.version(args.version), lineage.version(args.other)
    else:
        after = [lineage.live, *lineage.candidates][-1] if args.version is None else lineage.version(args.version)
        before = lineage.version(after.base or after.number)
    await _present(process, after, before, args.json)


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
        if version.evidence:
            say("")
            print_evidence(version.evidence)
        if shadowing.judged:
            say("")
            print_shadowing(shadowing)
    return None
