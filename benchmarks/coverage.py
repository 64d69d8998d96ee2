"""How often each 95% interval holds the true value, on simulated panels.

python -m benchmarks.coverage [SAMPLES]
"""

import sys
from typing import NamedTuple

import numpy as np

from monitoring import judges
from monitoring.scorecard.panel import Answers, Panel
from monitoring.scorecard.raters import panel_figures
from monitoring.scorecard.scorecard import Case
from monitoring.statistics.estimate import Bools, Estimate, Floats, Ints
from schemas.labels import Label

_POPULATION = 60_000
_PASS_FAIL = (
    *("specificity", "recall", "precision", "f1", "accuracy", "cohen_kappa", "passed_but_bad"),
    *("reasoning_agreement", "right_reason_recall", "ece", "brier", "shortfall in specificity"),
    *("raters' cohen_kappa", "raters' fleiss_kappa", "raters' alpha"),
)
_ON_A_SCALE = ("mae", "cohen_kappa_quadratic", "raters' cohen_kappa_linear", "raters' alpha_ordinal")


class Population(NamedTuple):
    raters: Ints
    answers: Answers
    judge_fails: Bools
    ordered: bool


def population(ordered: bool, random: np.random.Generator) -> Population:
    """Three raters and a judge. A quarter of the drafts are bad, or they are spread over a five-point scale."""
    error = np.where(random.random(_POPULATION) < 0.2, 0.3, 0.04)
    slips = random.random((_POPULATION, 4)) < error[:, None] * (3 if ordered else 1)
    if ordered:
        marks = np.clip(random.integers(5, size=(_POPULATION, 1)) + slips * random.choice([-1, 1], slips.shape), 0, 4)
    else:
        marks = ((random.random((_POPULATION, 1)) < 0.25) ^ slips).astype(np.int64)
    confidence = np.maximum(random.binomial(5, 1 - error), 3) / 5
    matches = (random.random(_POPULATION) < 0.8).astype(float)
    fails = marks[:, 3] < 1 if ordered else marks[:, 3] == 1
    return Population(marks[:, :3], Answers(marks[:, 3], confidence, matches, matches), fails, ordered)


def estimates(world: Population, rows: Ints, weights: Floats) -> dict[str, Estimate]:
    marks = range(5) if world.ordered else ("pass", "fail")
    said = [Label(item_id="any", criterion="any", rater="any", label=mark) for mark in marks]  # type: ignore[arg-type]
    cases = [
        Case("any", 0, 0, {f"rater-{seat}": said[mark] for seat, mark in enumerate(panel)}, {}, {}, weight)
        for panel, weight in zip(world.raters[rows].tolist(), weights.tolist(), strict=True)
    ]
    panel, answers = Panel(cases), Answers(*(column[rows] for column in world.answers))
    found = judges.figures(panel, answers, panel.size > 0)
    found |= {f"shortfall in {name}": gap for name, gap in judges.shortfalls(panel, answers, panel.size > 0).items()}
    return found | {f"raters' {name}": one for name, one in panel_figures(panel, panel.size > 0, "ordinal").items()}


def draw(world: Population, size: int, failed_share: float | None, random: np.random.Generator) -> tuple[Ints, Floats]:
    if failed_share is None:
        return random.integers(_POPULATION, size=size), np.ones(size)
    strata = (np.flatnonzero(world.judge_fails), np.flatnonzero(~world.judge_fails))
    sizes = (round(size * failed_share), size - round(size * failed_share))
    rows = np.concatenate([random.choice(stratum, n) for stratum, n in zip(strata, sizes, strict=True)])
    return rows, np.repeat([len(stratum) / n for stratum, n in zip(strata, sizes, strict=True)], sizes)


def coverage(found: list[Estimate], truth: Estimate) -> float:
    low, high = np.array([(one.low, one.high) for one in found if one.value is not None]).T
    return float(np.mean((low <= truth.value) & (truth.value <= high)))


def main(samples: int = 400) -> None:
    designs = {"50, uniform": (50, None), "300, uniform": (300, None), "300, 40% failed": (300, 0.4)}
    designs["100, 70% failed"] = (100, 0.7)
    print(f"| Figure | {' | '.join(designs)} |\n|{' --- |' * (len(designs) + 1)}")
    for ordered, names in ((False, _PASS_FAIL), (True, _ON_A_SCALE)):
        random = np.random.default_rng(0)
        world = population(ordered, random)
        truth = estimates(world, np.arange(_POPULATION), np.ones(_POPULATION))
        runs = []
        for size, failed_share in designs.values():
            runs.append([estimates(world, *draw(world, size, failed_share, random)) for _ in range(samples)])
        for name in names:
            rates = (coverage([one[name] for one in run], truth[name]) for run in runs)
            print(f"| {name} | {' | '.join(f'{rate:.0%}' for rate in rates)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
