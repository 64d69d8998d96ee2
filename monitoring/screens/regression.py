"""Fitting a linear model: logistic regression with a ridge penalty, and the cut that suits people's labels best."""

import base64
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize, sparse, special

from monitoring.screens.hashing import hash_share
from monitoring.screens.linear import Features, score
from monitoring.statistics.estimate import Floats
from schemas.screens import WORD_BUCKETS, LinearModel, SignalWeight, WordWeights

SIGNAL_SPREAD = 0.35
"""The penalty, as the prior standard deviation of the log-odds that one standard deviation of a signal adds."""
WORD_SPREAD = 3.0
"""The same for a word's weight, which is then divided by the square root of the number of words in the text."""
FEWEST_GROUPS = 3
"""A bucket has a weight only if this many groups use it, so that a model holds no trace of one text's own words."""

_FOLDS = 5


def fit_linear(
    rows: Sequence[Features], passed: Sequence[bool], groups: Sequence[str], *, spread: float = SIGNAL_SPREAD
) -> LinearModel:
    """Fit the log-odds of a pass. Rows that share a context share a group. A larger `spread` is a lighter penalty.

    Where a row lacks a signal, the signal's mean stands in for it. A signal that never varies is left out.
    """
    columns = {name: _column(rows, name) for name in sorted({name for row in rows for name in row.signals})}
    columns = {name: column for name, column in columns.items() if len(np.unique(column[~np.isnan(column)])) > 1}
    values = np.array(list(columns.values())).reshape(len(columns), len(rows))
    means = np.array([np.nanmean(column) for column in values])
    scales = np.array([spread / np.nanstd(column) for column in values])
    buckets = _shared_buckets(rows, groups)
    dense = sparse.csr_array(np.nan_to_num((values.T - means) * scales))
    design = sparse.hstack([dense, _word_matrix(rows)[:, buckets] * WORD_SPREAD], format="csr")
    bias, fitted = _minimise(design, np.array(passed, dtype=float))
    weights = fitted[: len(columns)] * scales
    return LinearModel(
        bias=bias - weights @ means,
        signals={
            name: SignalWeight(weight=weight, low=np.nanmin(column), high=np.nanmax(column))
            for (name, column), weight in zip(columns.items(), weights, strict=True)
        },
        words=_pack(buckets, fitted[len(columns) :] * WORD_SPREAD),
    )


def scores_of(model: LinearModel, rows: Sequence[Features]) -> Floats:
    """Each row's score, or NaN where it has none."""
    return np.array([score(model, row) for row in rows], dtype=float)


def held_out_scores(
    rows: Sequence[Features], passed: Sequence[bool], groups: Sequence[str], *, spread: float = SIGNAL_SPREAD
) -> Floats:
    """Each row's score from a model that was fitted without its group, by five-fold cross-validation.

    Choose a cut on these: a model is too sure of the rows that it was fitted on.
    """
    folds = np.array([int(hash_share("fold", group) * _FOLDS) for group in groups])
    scores = np.full(len(rows), np.nan)
    for fold in np.unique(folds):
        rest, held = np.flatnonzero(folds != fold).tolist(), np.flatnonzero(folds == fold).tolist()
        model = fit_linear([rows[i] for i in rest], [passed[i] for i in rest], [groups[i] for i in rest], spread=spread)
        scores[held] = scores_of(model, [rows[i] for i in held])
    return scores


def best_cut(scores: Sequence[float] | Floats, passed: Sequence[bool]) -> float | None:
    """The cut with the highest balanced accuracy, where a score above it passes. It lies midway between two scores.

    Of equally good cuts, the strictest. None unless both classes and two different scores are present. NaN is skipped.
    """
    values, passes = np.array(scores, dtype=float), np.array(passed, dtype=bool)
    known = np.isfinite(values)
    levels, level = np.unique(values[known], return_inverse=True)
    good, bad = (np.bincount(level[side[known]], minlength=len(levels)) for side in (passes, ~passes))
    if len(levels) < 2 or not good.any() or not bad.any():
        return None
    # Fails caught less passes lost, each as a share of its class, in whole numbers so that ties are exact.
    gain = (bad.cumsum() * good.sum() - good.cumsum() * bad.sum())[:-1]
    best = np.flatnonzero(gain == gain.max())[-1]
    return float(levels[best] + levels[best + 1]) / 2


def _column(rows: Sequence[Features], name: str) -> Floats:
    column = np.array([row.signals.get(name) for row in rows], dtype=float)
    return np.where(np.isfinite(column), column, np.nan)


def _shared_buckets(rows: Sequence[Features], groups: Sequence[str]) -> list[int]:
    used: dict[str, set[int]] = defaultdict(set)
    for row, group in zip(rows, groups, strict=True):
        used[group] |= row.words
    counts = Counter(bucket for buckets in used.values() for bucket in buckets)
    return sorted(bucket for bucket, count in counts.items() if count >= FEWEST_GROUPS)


def _word_matrix(rows: Sequence[Features]) -> Any:
    sizes = np.array([len(row.words) for row in rows], dtype=int)
    buckets = np.array([bucket for row in rows for bucket in sorted(row.words)], dtype=int)
    entries = (np.repeat(sizes, sizes) ** -0.5, buckets, np.r_[0, sizes.cumsum()])
    return sparse.csr_array(entries, shape=(len(rows), WORD_BUCKETS))


def _minimise(design: Any, passed: Floats) -> tuple[float, Floats]:
    """The bias and the weights. The bias has a slight penalty too, which keeps it finite when all rows are alike."""
    penalty = np.r_[1e-3, np.ones(design.shape[1])]

    def loss(point: Floats) -> tuple[float, Floats]:
        scores = design @ point[1:] + point[0]
        errors = special.expit(scores) - passed
        value = np.logaddexp(0, scores).sum() - (scores * passed).sum() + (penalty * point**2).sum() / 2
        return value, np.r_[errors.sum(), errors @ design] + penalty * point

    point = optimize.minimize(loss, np.zeros(len(penalty)), jac=True, method="L-BFGS-B", options={"ftol": 1e-8}).x
    return point[0], point[1:]


def _pack(buckets: list[int], weights: Floats) -> WordWeights | None:
    if not weights.any():
        return None
    unit = np.abs(weights).max() / 127
    table = np.zeros(WORD_BUCKETS, dtype=np.int8)
    table[buckets] = np.round(weights / unit)
    return WordWeights(unit=unit, buckets=base64.b64encode(table.tobytes()).decode())
