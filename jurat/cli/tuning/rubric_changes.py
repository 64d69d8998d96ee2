"""The actions of `jurat rubric` that write to the history."""

import argparse
import logging
from collections.abc import Sequence
from typing import TypeVar

from jurat.cli.connect import open_models
from jurat.cli.output import print_json
from jurat.cli.process import Process
from jurat.cli.tuning.display import print_evidence, say
from jurat.cli.tuning.names import person
from jurat.cli.tuning.rubric_reports import lineage_of, version_json
from jurat.cli.versions import judge_models, startup_of
from jurat.files.benchmark import read_rubric_file
from schemas.errors import BadInput
from schemas.rubrics import JudgeModel, Rubric
from schemas.settings import Settings
from workers.rubrics.configured import with_words_of
from workers.rubrics.lineage import Version
from workers.rubrics.merge import edited
from workers.rubrics.notices import say_what_differs
from workers.rubrics.rubric_store import RubricStore, event_of, signed
from workers.rubrics.text import rubric_diff
from workers.tuning.pace import Pace

log = logging.getLogger(__name__)

T = TypeVar("T")


async def propose(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    lineage = lineage_of(store, args.criterion)
    name, guideline, given = lineage.criterion, args.guideline, None
    if args.file and (given := read_rubric_file(args.file).get(name)) is None:
        raise BadInput(f"{args.file} has no rubric for {name}")
    live = start = lineage.live.rubric
    if given:
        start = with_words_of(live, given.definition)
    if args.model or args.judge:
        start = edited(start, {"judge": await _judge(process.settings, live, args.judge, args.model)})
    elif guideline is None and not (given or args.rule or args.drop_rule or args.drop_anchor):
        process.settings.require_criteria()
        start = (await startup_of(process, as_judge=True)).wanted(lineage)
    added = [" ".join(rule.split()) for rule in args.rule]
    if not all(added):
        raise BadInput("a rule is blank")

    rubric = edited(
        start,
        {
            "guideline": start.guideline if guideline is None else guideline.strip(),
            "rules": tuple(dict.fromkeys([*_without(start.rules, args.drop_rule, "rule"), *added])),
            "anchors": tuple(_without(start.anchors, args.drop_anchor, "anchor")),
        },
    )
    evidence = given.evidence if given else None
    if given and evidence and given.diff != "\n".join(rubric_diff(live, rubric)):
        log.warning("%s measured another change than this one, so its figures are not kept as evidence", args.file)
        evidence = None
    version = await store.propose(name, lambda _: rubric, person(args), args.note, live.version, evidence)
    if not args.json:
        say(*rubric_diff(lineage.version(version.base).rubric, version.rubric), "")
        if evidence and evidence.caution:
            say(evidence.caution, "")
    _tell(version, args, f"is a candidate. To make it live: jurat rubric approve {name} {version.number} --by NAME")


async def _judge(settings: Settings, live: Rubric, table: str | None, model: str | None) -> JudgeModel:
    """The model of a table, or another on its server. Its prices are known only if some table names it."""
    table, known = table or (live.judge.table if live.judge else "judge"), await judge_models(settings)
    if table not in known:
        raise BadInput(f"the settings have no table [models.{table}] that names a model")
    prices = next((each.prices for each in (known[table], *known.values()) if model in (None, each.name)), {})
    return known[table].model_copy(update={"name": model or known[table].name, "prices": prices})


def _without(parts: Sequence[T], numbers: list[int], what: str) -> list[T]:
    if wrong := [number for number in numbers if not 1 <= number <= len(parts)]:
        raise BadInput(f"there is no {what} {wrong[0]}: the rubric has {len(parts)}")
    return [part for number, part in enumerate(parts, 1) if number not in numbers]


async def approve(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    if args.all == bool(args.criterion) or (args.replace and not args.all):
        raise BadInput("name one criterion, or give --all; --replace goes with --all")
    if not args.all:
        return _tell(await store.approve(*_candidate(store, args), args.by, args.note), args, "is live.")
    process.settings.require_criteria()
    by, startup = signed(args.by), await startup_of(process, as_judge=True)
    before = {name: lineage.live.number for name, lineage in store.history.lineages.items()}
    await startup.propose()
    for name, lineage in list(store.history.lineages.items()) if args.replace else ():
        if not (wanted := startup.wanted(lineage)).says_the_same(lineage.live.rubric):
            await store.propose(name, lambda _, wanted=wanted: wanted, by, args.note)  # type: ignore[misc]
    while proposed := startup.proposed():
        await store.approve(proposed[0].rubric.criterion, proposed[0].number, by, args.note)
    say_what_differs(startup)
    changed = [each.live for name, each in store.history.lineages.items() if before.get(name) != each.live.number]
    if args.json:
        return print_json([version_json(each) for each in changed])
    lines = [f"{each.rubric.criterion} version {each.number} is live." for each in changed]
    return say(*lines or ["These settings propose nothing that waits for approval."])


async def test(process: Process, store: RubricStore, args: argparse.Namespace) -> None:
    from workers.tuning.benchmark import live_benchmarks
    from workers.tuning.candidate_trial import measure_candidate

    name, number = _candidate(store, args)
    lineage, settings, by = store.history.lineage(name), process.settings, person(args)
    live, version = lineage.live.rubric, lineage.version(number)
    lineage.check(event_of(lineage, "tested", by, version=number))
    if not version.rubric.judge or version.rubric.removed:
        raise BadInput(f"{name} version {number} asks no judge, so there is nothing to measure")
    benchmark = (await live_benchmarks(process.scorecard, {name: version.rubric}, settings.tuning))[name]
    tables = {each.judge.table for each in (live, version.rubric) if each.judge}.intersection(settings.models.tables)
    async with open_models(settings, sorted(tables)) as models:
        pace = Pace(process.runtime, process.kafka, settings)
        evidence = await measure_candidate(live, version.rubric, benchmark, models, pace, settings.tuning)
    version = await store.tested(name, number, evidence, by)
    if not args.json:
        print_evidence(evidence)
    _tell(version, args, f"waits for approval: jurat rubric approve {name} {number} --by NAME")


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
