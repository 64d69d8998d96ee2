"""A simulated past for `jurat demo --keep`, so that the console has something to show.

No model and no person took part. Texts are put together from parts, each with a known flaw or none, and the judge and
raters are dice. Every id and name says so. In the last labelled week the judge stops noticing invented facts.
"""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta

from schemas.gate import Attempt, Decision, Verdict
from schemas.labels import Item, Label, Round, RoundItem
from schemas.record import Record
from schemas.topics import Topic

JUDGE, GENERATOR = "simulated-judge", "simulated-generator"
RATERS = ("simulated-rater-1", "simulated-rater-2", "simulated-rater-3")
LABELLED_WEEKS, WEEKLY, LEFT_TO_LABEL = 3, 80, 6
RATER_SLIPS, JUDGE_SLIPS, DRIFTED_MISSES = 0.03, 0.03, 0.9

ADJECTIVES = ["Amber", "Borrowed", "Crooked", "Eleventh", "Hollow", "Linen", "Patient", "Tidal", "Unsent", "Velvet"]
NOUNS = ["Almanac", "Compass", "Ferryman", "Heron", "Kiln", "Meridian", "Parade", "Semaphore", "Thimble", "Weir"]
GENRES = ["a comedy", "a drama", "a mystery", "a musical", "a thriller"]
SUBJECTS = ["a chess club", "a travelling circus", "a polar station", "a radio studio", "a vineyard", "a river barge"]
INVENTIONS = ["won two festival prizes", "is based on a true story", "was filmed in Peru", "has a famous jazz score"]
ENDINGS = ["the narrator dies", "the twins prove to be one person", "the mayor is unmasked as the thief"]
PRAISE = ["just as wonderful", "every bit as special", "very similar"]


def simulated_history(until: datetime, seed: int = 1) -> Iterator[tuple[Topic, Record]]:
    """Weekly rounds that three raters finished, then a short one that is still open."""
    dice = random.Random(seed)
    for week in range(LABELLED_WEEKS + 1):
        is_open, drifted = week == LABELLED_WEEKS, week >= LABELLED_WEEKS - 1
        name, drawn_at = f"simulated-week-{week + 1}", until - timedelta(weeks=LABELLED_WEEKS - week)
        drawn: list[RoundItem] = []
        labels: list[Label] = []
        for number in range(LEFT_TO_LABEL if is_open else WEEKLY):
            decided_at = drawn_at - timedelta(days=dice.uniform(0.1, 6.9))
            decision, flaws = _decision(dice, f"simulated-{week + 1}-{number + 1:02}", decided_at, drifted)
            yield Topic.DECISIONS, decision
            if item := Item.of(decision):
                yield Topic.ITEMS, item
            drawn.append(RoundItem(item_id=decision.id, stratum=decision.outcome, probability=1, weight=1))
            if not is_open:
                labels += _labels(dice, decision.id, flaws, name)
        yield Topic.ROUNDS, Round(id=name, created_at=drawn_at, raters=1 if is_open else len(RATERS), items=drawn)
        yield from ((Topic.LABELS, label) for label in labels)


def _explanation(dice: random.Random) -> tuple[str, dict[str, dict[str, str]], dict[str, str | None]]:
    """A text, its context, and what is wrong with it on each criterion."""
    watched, recommended = (f"The {dice.choice(ADJECTIVES)} {noun}" for noun in dice.sample(NOUNS, 2))
    about = f"{dice.choice(GENRES)} about {dice.choice(SUBJECTS)}"
    context = {"watched": {"title": watched, "about": about}, "recommended": {"title": recommended, "about": about}}
    flaws: dict[str, str | None] = dict.fromkeys(("grounded", "specific", "clear"))
    text = f"Like {watched}, {recommended} is {about}"
    if dice.random() < 0.15:
        praise = dice.choice(PRAISE)
        text = f"You watched {watched}, and {recommended} is {praise}"
        flaws["specific"] = f'"{praise}" names nothing that the films share.'
    if dice.random() < 0.3:
        invention = dice.choice(INVENTIONS)
        text += f", and it {invention}"
        flaws["grounded"] = f"The context does not say that it {invention}."
    if dice.random() < 0.15:
        ending = context["recommended"]["ending"] = dice.choice(ENDINGS)
        text += f"; in the end {ending}"
        flaws["clear"] = f"It gives away that {ending}."
    return f"{text}.", context, flaws


def _decision(dice: random.Random, item: str, at: datetime, drifted: bool) -> tuple[Decision, dict[str, str | None]]:
    text, context, flaws = _explanation(dice)
    verdicts = []
    for criterion, flaw in flaws.items():
        blind = drifted and criterion == "grounded" and flaw
        complaint = _complaint(dice, flaw, DRIFTED_MISSES if blind else JUDGE_SLIPS)
        verdicts.append(
            Verdict(
                item_id=item,
                criterion=criterion,
                judge=JUDGE,
                rubric_version=1,
                label="fail" if complaint else "pass",
                reason=complaint or "It meets the guideline.",
            )
        )
    failed = [verdict.criterion for verdict in verdicts if verdict.label == "fail"]
    decision = Decision(
        id=item,
        outcome="dropped" if failed else "served",
        text=None if failed else text,
        attempts=[Attempt(attempt=0, text=text, author=GENERATOR, verdicts=verdicts, failed=failed)],
        generator=GENERATOR,
        context=context,
        decided_at=at,
    )
    return decision, flaws


def _labels(dice: random.Random, item: str, flaws: dict[str, str | None], round_id: str) -> Iterator[Label]:
    for rater in RATERS:
        for criterion, flaw in flaws.items():
            complaint = _complaint(dice, flaw, RATER_SLIPS)
            yield Label(
                item_id=item,
                attempt=0,
                criterion=criterion,
                rater=rater,
                label="fail" if complaint else "pass",
                rationale=complaint,
                round=round_id,
                weight=1,
            )


def _complaint(dice: random.Random, flaw: str | None, slips: float) -> str | None:
    """The true flaw, except in a slip, which misses it or imagines one."""
    if dice.random() >= slips:
        return flaw
    return None if flaw else "It reads as if it broke the guideline."
