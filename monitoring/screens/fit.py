"""Fitting screens to a judge's verdicts, and saying what they would save and risk.

A hash of its group puts each row in the fitting part or the calibration part. The model and the choice of screens
come from the scores of the fitting part alone, so the calibration part can set thresholds that carry a guarantee.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from monitoring.screens.answers import join
from monitoring.screens.bounds import beats_chance, expected_thresholds, threshold
from monitoring.screens.hashing import hash_share
from monitoring.screens.records import Fit, Option, Row
from monitoring.screens.regression import fit_linear, held_out_scores, scores_of
from monitoring.screens.veto import accuracy_change, vetoes
from monitoring.statistics.estimate import Bools, Estimate, Floats
from schemas.screens import LARGEST_ALLOWANCE, MOST_SCREENS, LinearModel, Screens

ALLOWANCES = (0.02, 0.05, 0.10, 0.15)
AUDIT_SHARE = 0.05
CALIBRATION_SHARE = 0.6


def fit_screens(
    rows: Sequence[Row],
    costs: Mapping[str, float],
    judge_cost: float,
    *,
    allowances: Sequence[float] = ALLOWANCES,
    audit_share: float = AUDIT_SHARE,
    revision_cost: float = 0.0,
) -> Fit:
    """Fit the screens that `costs` names. The same rows give the same fit.

    A cost is for one draft, in any one unit. `revision_cost` is that of revising a failed draft and judging it again.
    """
    if not 1 <= len(costs) <= MOST_SCREENS:
        raise ValueError(f"a criterion takes 1 to {MOST_SCREENS} screens, not {len(costs)}")
    if not all(0 <= cost < np.inf for cost in (judge_cost, revision_cost, *costs.values())):
        raise ValueError("a cost must be a number, 0 or more")
    if not all(0 < allowance <= LARGEST_ALLOWANCE for allowance in allowances):
        raise ValueError(f"an allowance must be above 0 and at most {LARGEST_ALLOWANCE}")
    if not 0 < audit_share <= 1:
        raise ValueError("the audited share must be above 0 and at most 1")
    fitter = _Fitter(rows, costs, judge_cost, audit_share)
    subsets = [names for size in range(len(costs)) for names in combinations(sorted(costs), size + 1)]
    # Leaving out a screen that is free and always answers saves nothing, and a small sample could do so by chance.
    kept = {name for name, cost in costs.items() if not cost and all(name in row.opinions for row in rows)}
    candidates = [fitter.candidate(names) for names in subsets if kept.issubset(names)]
    return Fit(
        {allowance: fitter.option(candidates, allowance, revision_cost) for allowance in allowances},
        int((fitter.calibration & ~fitter.passed).sum()),
        int((fitter.calibration & fitter.passed).sum()),
    )


def is_calibration(group: str) -> bool:
    return hash_share("part", group) < CALIBRATION_SHARE


class _Candidate(NamedTuple):
    """One subset of the screens. No row's score comes from a model that saw its group; NaN is no score."""

    names: tuple[str, ...]
    model: LinearModel
    scores: Floats


class _Fitter:
    def __init__(self, rows: Sequence[Row], costs: Mapping[str, float], judge_cost: float, audit_share: float) -> None:
        self.rows, self.costs, self.judge_cost, self.audit_share = rows, costs, judge_cost, audit_share
        self.passed = np.array([row.judge_passed for row in rows], dtype=bool)
        self.groups = np.unique([row.group for row in rows], return_inverse=True)[1]
        self.uniform = np.array([row.uniform for row in rows], dtype=bool)
        self.fitting = np.array([not is_calibration(row.group) for row in rows], dtype=bool)
        self.calibration = self.uniform & ~self.fitting

    def candidate(self, names: tuple[str, ...]) -> _Candidate:
        complete = np.array([all(name in row.opinions for name in names) for row in self.rows], dtype=bool)
        inside, outside = (np.flatnonzero(complete & part).tolist() for part in (self.fitting, ~self.fitting))
        features = [join(names, self.rows[i].opinions) for i in inside]
        passed, groups = self.passed[inside].tolist(), [self.rows[i].group for i in inside]
        model = fit_linear(features, passed, groups)
        scores = np.full(len(self.rows), np.nan)
        scores[inside] = held_out_scores(features, passed, groups)
        scores[outside] = scores_of(model, [join(names, self.rows[i].opinions) for i in outside])
        return _Candidate(names, model, scores)

    def option(self, candidates: list[_Candidate], allowance: float, revision_cost: float) -> Option:
        # Of equal spends the first wins, and smaller subsets come first.
        names, model, scores = min(candidates, key=lambda one: self._expected_spend(one, allowance))
        # A row with no score is left out, so that the bound still holds when a screen fails less often than it did.
        fails, passes = (self.calibration & ~np.isnan(scores) & side for side in (~self.passed, self.passed))
        high = threshold(scores[fails], self.groups[fails], allowance)
        negated_low = threshold(-scores[passes], self.groups[passes], allowance)
        too_few = high is None or negated_low is None
        nothing = Option(allowance, "too_few_verdicts" if too_few else "no_saving", None, self.judge_cost)
        if not fails.any() or not passes.any():
            return nothing
        high, low = _useful(high, scores[passes], allowance), -_useful(negated_low, -scores[fails], allowance)
        # Where the two cross, either answer is within the allowance, and they meet halfway.
        low = (low + high) / 2 if low > high else low
        revisions = revision_cost * float(((scores < low) & self.passed)[self.calibration].mean())
        if revisions > self.judge_cost * (scores < low)[self.calibration].mean() * (1 - self.audit_share):
            # Where fails are rare, the good drafts that are failed can cost more than the calls that are spared.
            low, revisions = -np.inf, 0.0
        high = max(high, low)
        says_pass, says_fail = scores > high, scores < low
        spared = float((says_pass | says_fail)[self.calibration].mean()) * (1 - self.audit_share)
        if (spend := self._spend(names, spared) + revisions) >= self.judge_cost:
            return nothing
        change = self._accuracy_change(says_pass | (self.passed & ~says_fail))
        screens = Screens(
            names=names,
            model=model,
            pass_above=high if np.isfinite(high) else None,
            fail_below=low if np.isfinite(low) else None,
            allowance=allowance,
            audit_share=self.audit_share,
            fail_share=1 - self.passed[self.uniform].mean(),
        )
        figures = spend, spared, float(says_pass[fails].mean()), float(says_fail[passes].mean()), change, names
        if vetoes(change):
            return Option(allowance, "vetoed", None, *figures)
        return Option(allowance, "saves", screens, *figures)

    def _expected_spend(self, candidate: _Candidate, allowance: float) -> float:
        """From the fitting part's scores. Of the calibration part it knows only how many rows each class has."""
        sample = self.fitting & self.uniform
        answered = 0.0
        for sign, side in ((1, ~self.passed), (-1, self.passed)):
            scores, scored = sign * candidate.scores, side & ~np.isnan(candidate.scores)
            likely = expected_thresholds(scores[sample & scored], int((self.calibration & scored).sum()), allowance)
            answered += float((scores[sample, None] > likely).sum()) / max(1, sample.sum() * len(likely))
        most = (sample & ~np.isnan(candidate.scores)).sum() / max(1, sample.sum())
        return self._spend(candidate.names, min(answered, most) * (1 - self.audit_share))

    def _spend(self, names: tuple[str, ...], spared: float) -> float:
        return sum(self.costs[name] for name in names) + self.judge_cost * (1 - spared)

    def _accuracy_change(self, screened: Bools) -> Estimate:
        labelled = [i for i, row in enumerate(self.rows) if row.people_passed is not None]
        people = np.array([self.rows[i].people_passed for i in labelled], dtype=bool)
        weights = np.array([self.rows[i].label_weight for i in labelled])
        return accuracy_change(people, self.passed[labelled], screened[labelled], weights)


def _useful(limit: float | None, other_class: Floats, allowance: float) -> float:
    """The threshold, or infinity if there is none or a coin would do as well. Dropping one cannot break the bound."""
    if limit is None or not beats_chance(int((other_class > limit).sum()), len(other_class), allowance):
        return np.inf
    return limit
