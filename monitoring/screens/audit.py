"""The sequential test that says when live screens have slipped, from the drafts that the judge audited.

Each class has a Bernoulli CUSUM (Reynolds and Stoumbos, 1999): a sum that rises by a few points when the screens
contradict the judge, falls by one when they do not, and never goes below 0. The sum is a Markov chain, so the chance
that it reaches a limit is computed exactly, and the limit is the lowest that keeps false alarms within their budget.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from monitoring.statistics.sequential import watch
from schemas.screens import Answer, Screens

Mistake = Literal["fails_passed", "passes_failed"]

HORIZON_DRAFTS = 100_000
FALSE_ALARMS: dict[Mistake, float] = {"fails_passed": 0.04, "passes_failed": 0.01}
"""The chance of an alarm within HORIZON_DRAFTS, for screens that err at exactly their allowance.

Fails get most of the 5%, because they are usually the rarer class, and a bad text that is served is the greater harm.
"""

_LARGEST_RISE = 12


class Audited(NamedTuple):
    """A draft that was drawn at random for the judge, whatever the screens answered."""

    answer: Answer
    judge_passed: bool


@dataclass(frozen=True, slots=True)
class Slip:
    """An alarm. Its counts are of the run of drafts that raised it, so they overstate the true rate of mistakes."""

    mistake: Mistake
    position: int
    """The index of the audited draft that raised the alarm."""
    mistakes: int
    verdicts: int


def first_slip(screens: Screens, audited: Sequence[Audited]) -> Slip | None:
    """The first alarm, given all drafts audited since these screens went live, in order. No later draft undoes it."""
    passed = np.array([one.judge_passed for one in audited], dtype=bool)
    answers = np.array([one.answer for one in audited], dtype=str)
    # The sum climbs steadily once mistakes are four times the allowance. Below that, an alarm takes much longer.
    rise = int(np.clip(round(1 / (4 * screens.allowance) - 1), 1, _LARGEST_RISE))
    slips = []
    for mistake, budget in FALSE_ALARMS.items():
        of_passes = mistake == "passes_failed"
        in_class = np.flatnonzero(passed == of_passes)
        wrong = answers[in_class] == ("fail" if of_passes else "pass")
        share = screens.audit_share * (1 - screens.fail_share if of_passes else screens.fail_share)
        steps = np.where(wrong, rise, -1.0)
        for alarm, _ in watch(steps, _limit(rise, screens.allowance, share, budget)).episodes[:1]:
            # The run began when the sum was last at 0, which is where the plain total of the steps was lowest.
            length = int(np.r_[0, steps[:alarm].cumsum()][::-1].argmin()) + 1
            slips.append(Slip(mistake, int(in_class[alarm]), int(wrong[alarm + 1 - length : alarm + 1].sum()), length))
    return min(slips, key=lambda slip: slip.position, default=None)


@lru_cache(maxsize=256)
def _limit(rise: int, allowance: float, share: float, budget: float) -> int:
    """`share` is the chance that a draft is audited and in this class."""
    limit = 1
    while _chance_of_alarm(rise, limit, allowance, share) > budget:
        limit += 1
    return limit


def _chance_of_alarm(rise: int, limit: int, allowance: float, share: float) -> float:
    sums = np.arange(limit)
    moves = np.diag(np.r_[np.full(limit, 1 - share), 1])
    moves[sums, np.minimum(sums + rise, limit)] += share * allowance
    moves[sums, np.maximum(sums - 1, 0)] += share * (1 - allowance)
    return float(np.linalg.matrix_power(moves, HORIZON_DRAFTS)[0, limit])
