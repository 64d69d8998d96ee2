"""Simulated raters and judges on three criteria, for measuring the drift rules."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from monitoring.statistics.estimate import Bools, Floats, Ints
from monitoring.statistics.sampling import NEW, REPLACED, allocate, stand_ins
from schemas.settings.review import ReviewSettings

CRITERIA = 3
_TRAFFIC = 3000
"""Explanations a week, of which a round takes 300."""


@dataclass(frozen=True)
class World:
    """A quarter of the drafts are bad on each criterion. Everyone errs on 4%, but on 30% of the hard fifth."""

    raters: int = 3
    bad: float = 0.25
    hardness: float = 1
    rotating: bool = False
    """Each item's panel comes from twelve raters, whose error rates run from 0.6 to 1.4 times the judge's."""
    lost_specificity: float = 0
    lost_recall: float = 0
    """What the judge has lost, on the first criterion only."""
    sample: Literal["uniform", "stratified"] = "uniform"
    revisions: int = 0
    review: ReviewSettings = field(default_factory=ReviewSettings)
    weighting: Literal["full", "probability only", "none"] = "full"


class Week(NamedTuple):
    rater_fails: Bools
    """By item, criterion and seat on the panel."""
    rater: Ints
    judge_fails: Bools
    weights: Floats
    new: Bools


def week(world: World, random: np.random.Generator) -> Week:
    size = world.review.size
    if world.sample == "uniform":
        bad, error, judge_fails = _drafts(world, np.full(size, world.bad), random)
        weights, new = np.ones(size), random.random(size) < 0.2
    else:
        bad, error, judge_fails, weights, new = _stratified(world, random)
    pool = 12 if world.rotating else world.raters
    rater = random.random((len(bad), pool)).argsort(1)[:, : world.raters]
    skill = np.linspace(0.6, 1.4, pool)[rater] if world.rotating else np.ones(rater.shape)
    slips = random.random((*bad.shape, world.raters)) < error[..., None] * skill[:, None]
    return Week(bad[..., None] ^ slips, rater, judge_fails, weights, new)


def _drafts(world: World, bad_rate: Floats, random: np.random.Generator) -> tuple[Bools, Floats, Bools]:
    shape = (len(bad_rate), CRITERIA)
    bad = random.random(shape) < bad_rate[:, None]
    error = np.where(random.random(shape) < 0.2, 0.3, 0.04) * world.hardness
    judge_error = error.copy()
    judge_error[:, 0] += np.where(bad[:, 0], world.lost_specificity, world.lost_recall)
    return bad, error, bad ^ (random.random(shape) < judge_error)


def _stratified(world: World, random: np.random.Generator) -> tuple[Bools, Floats, Bools, Floats, Bools]:
    """Put a week's traffic through the gate and draw a round. Some explanations are bad again and again."""
    bad_rate, is_new = world.bad * random.uniform(0.5, 1.5, _TRAFFIC), random.random(_TRAFFIC) < 0.2
    outcomes, parts = ["served", "revised", "dropped", REPLACED], []
    for attempt in range(world.revisions + 1):
        drafts = _drafts(world, bad_rate, random)
        failed = drafts[2].any(1)
        parts.append((*drafts, np.where(failed, 2 if attempt == world.revisions else 3, min(attempt, 1)), is_new))
        bad_rate, is_new = bad_rate[failed], is_new[failed]
    bad, error, judge_fails, outcome, new = (np.concatenate(column) for column in zip(*parts, strict=True))
    strata = {
        name + age: np.flatnonzero((outcome == index) & (new == bool(age)))
        for index, name in enumerate(outcomes)
        for age in ("", NEW)
    }
    replaced = {age: len(strata.pop(REPLACED + age)) for age in ("", NEW)} if world.review.drafts == "last" else {}
    population = {name: len(members) for name, members in strata.items()}
    stands_for, _ = stand_ins(population, replaced if world.weighting == "full" else {})
    taken = allocate(population, world.review.size, world.review)
    drawn = np.concatenate([random.choice(strata[name], n, replace=False) for name, n in taken.items()])
    weights = np.repeat([stands_for[name] / n for name, n in taken.items()], list(taken.values()))
    order = random.permutation(len(drawn))
    drawn, weights = drawn[order], np.ones(len(drawn)) if world.weighting == "none" else weights[order]
    return bad[drawn], error[drawn], judge_fails[drawn], weights, new[drawn]
