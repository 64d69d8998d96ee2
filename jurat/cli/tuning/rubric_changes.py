"""The actions of `jurat rubric` that write to the history."""

import argparse
import logging
from collections.abc import Sequence
from typing import TypeVar

from jurat.cli.output import print_json
from jurat.cli.process import Process
from jurat.cli.tuning.display import say
from jurat.cli.tuning.names import known_name, person
from jurat.cli.tuning.rubric_reports import lineage_of, version_json
from jurat.files.benchmark import read_rubric_file
from schemas.errors import BadInput
from schemas.rubrics import Rubric
from workers.rubrics.lineage import Version
from workers.rubrics.rubric_store import RubricStore
from workers.rubrics.text import rubric_diff

log = logging.getLogger(__name__)

T = TypeVar("T")


async def propose(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    lineage = lineage_of(store, args.criterion)
    name, guideline, given, configured = lineage.criterion, args.guideline, None, None
    if args.file and (given := read_rubric_file(args.file).get(name)) is None:
        raise BadInput(f"{args.file} has no rubric for {name}")
    if guideline is None and not (given or args.rule or args.drop_rule or args.drop_anchor):
        guideline = configured = process.settings.criteria[known_name(name, process.settings.criteria)].guideline
    added = [" ".join(rule.split()) for rule in args.rule]
    if not all(added):
        raise BadInput("a rule is blank")

    def edit(live: Rubric) -> Rubric:
        start = given.definition if given else live
        return Rubric(
            criterion=name,
            guideline=start.guideline if guideline is None else guideline.strip(),
            rules=tuple(dict.fromkeys([*_without(start.rules, args.drop_rule, "rule"), *added])),
            anchors=tuple(_without(start.anchors, args.drop_anchor, "anchor")),
        )

    live = lineage.live.rubric
    evidence = given.evidence if given else None
    if given and evidence and given.diff != "\n".join(rubric_diff(live, edit(live))):
        log.warning("%s measured another change than this one, so its figures are not kept as evidence", args.file)
        evidence = None
    version = await store.propose(name, edit, person(args), args.note, live.version, configured, evidence)
    if not args.json:
        say(*rubric_diff(lineage.version(version.base).rubric, version.rubric), "")
        if evidence and evidence.caution:
            say(evidence.caution, "")
    _tell(version, args, f"is a candidate. To make it live: jurat rubric approve {name} {version.number} --by NAME")


def _without(parts: Sequence[T], numbers: list[int], what: str) -> list[T]:
    if wrong := [number for number in numbers if not 1 <= number <= len(parts)]:
        raise BadInput(f"there is no {what} {wrong[0]}: the rubric has {len(parts)}")
    return [part for number, part in enumerate(parts, 1) if number not in numbers]


async def approve(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    _tell(await store.approve(*_candidate(store, args), args.by, args.note), args, "is live.")


async def reject(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    _tell(await store.reject(*_candidate(store, args), person(args), args.note), args, "is rejected.")


async def shadow(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    version = await store.shadow(*_candidate(store, args), args.share, person(args))
    watch = f"`jurat rubric diff {version.rubric.criterion} {version.number}` shows what it would change"
    _tell(version, args, f"judges {100 * args.share:g}% of decisions in shadow, in the retune role; {watch}.")


async def rollback(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    name = lineage_of(store, args.criterion).criterion
    _tell(await store.rollback(name, person(args), args.note, to=args.version), args, "is live again.")


def _candidate(store: RubricStore, args: argparse.Namespace) -> tuple[str, int]:
    lineage = lineage_of(store, args.criterion)
    if args.version is not None:
        return lineage.criterion, args.version
    undecided = lineage.candidates or [version for version in lineage.versions.values() if version.undecided]
    if len(undecided) != 1:
        numbers = ", ".join(str(version.number) for version in undecided)
        raise BadInput(
            f"{lineage.criterion} has " + (f"the candidates {numbers}; name one" if numbers else "no candidate")
        )
    return lineage.criterion, undecided[0].number


def _tell(version: Version, args: argparse.Namespace, what: str) -> None:
    if args.json:
        print_json(version_json(version))
    else:
        say(f"{version.rubric.criterion} version {version.number} {what}")
