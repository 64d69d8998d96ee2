"""The actions of `jurat rubric` that only read."""

import argparse
from typing import Any

from jurat.output import print_json, print_table
from jurat.tuning.display import print_evidence, print_shadowing, rubric_json, say
from jurat.tuning.names import known_name
from monitoring.lineage import Lineage, Version
from monitoring.rubric_text import rubric_diff, rubric_text
from schemas.rubrics import RubricEvent
from workers.runtime import Runtime
from workers.tuning.book import RubricBook


def lineage_of(book: RubricBook, name: str) -> Lineage:
    return book.history.lineage(known_name(name, book.history.lineages))


def _lineages(book: RubricBook, name: str | None) -> list[Lineage]:
    return [lineage_of(book, name)] if name else list(book.history.lineages.values())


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


async def list_versions(runtime: Runtime, book: RubricBook, args: argparse.Namespace) -> None:
    found = [(lineage, version) for lineage in _lineages(book, args.criterion) for version in lineage.versions.values()]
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


async def history(runtime: Runtime, book: RubricBook, args: argparse.Namespace) -> None:
    events = sorted((e for lineage in _lineages(book, args.criterion) for e in lineage.events), key=lambda e: e.at)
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


async def export(runtime: Runtime, book: RubricBook, args: argparse.Namespace) -> None:
    lineages = [each for each in _lineages(book, args.criterion) if args.criterion or not each.removed]
    print_json({"criteria": {each.criterion: rubric_json(each.live.rubric) for each in lineages}})


async def show(runtime: Runtime, book: RubricBook, args: argparse.Namespace) -> None:
    lineage = lineage_of(book, args.criterion)
    version = lineage.live if args.version is None else lineage.version(args.version)
    await _present(runtime, version, None, args.json)


async def diff(runtime: Runtime, book: RubricBook, args: argparse.Namespace) -> None:
    lineage = lineage_of(book, args.criterion)
    if args.other is not None:
        before, after = lineage.version(args.version), lineage.version(args.other)
    else:
        after = [lineage.live, *lineage.candidates][-1] if args.version is None else lineage.version(args.version)
        before = lineage.version(after.base or after.number)
    await _present(runtime, after, before, args.json)


async def _present(runtime: Runtime, version: Version, against: Version | None, as_json: bool) -> None:
    from workers.tuning.shadow import follow_shadow

    rubric = version.rubric
    lines = rubric_diff(against.rubric, rubric) if against else [rubric_text(rubric)]
    shadowing = (await runtime.shared(follow_shadow)).summary(rubric.criterion, version.number)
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
