"""Agreement beyond chance. Marks are given as their positions on a scale, and −1 is no mark."""

from itertools import combinations
from typing import Literal

import numpy as np

from monitoring.statistics.estimate import Estimate, Floats, Ints, ratio, resample, summarise

Level = Literal["nominal", "ordinal", "interval", "ratio"]

ENOUGH_SHARED = 20


def pair_figures(one: Ints, other: Ints, weights: Floats, points: Floats, ordered: bool) -> dict[str, Estimate]:
    """Cohen's kappa (1960) on the items that both marked. On a scale, also weighted kappa (1968) and MAE."""
    both, size = (one >= 0) & (other >= 0), len(points)
    apart = np.abs(points[:, None] - points)
    distances = {"cohen_kappa": 1 - np.eye(size)}
    if ordered:
        distances |= {"cohen_kappa_linear": apart, "cohen_kappa_quadratic": apart**2}
    tables = list(distances.values())

    def describe(cells: Ints) -> Floats:
        return _pair_features(*np.divmod(cells, size), tables)

    prior = _pair_features(*_imagined_pairs(size), tables)
    totals = resample(one[both] * size + other[both], weights[both], describe, prior, 2)
    n = int(both.sum())
    figures = {name: summarise(_kappa(totals, table, i), n) for i, (name, table) in enumerate(distances.items())}
    if ordered:
        figures["mae"] = summarise(ratio(totals[:, 2 * size + 1], totals[:, :size].sum(1)), n)
    return figures


def kappa_lead(one: Ints, other: Ints, truth: Ints, weights: Floats, size: int) -> Estimate:
    """How much higher one judge's kappa with the truth is than the other's, on the items that all three marked."""
    marked, distance = (one >= 0) & (other >= 0) & (truth >= 0), 1 - np.eye(size)

    def features(first: Ints, second: Ints, marks: Ints) -> Floats:
        return np.hstack([_pair_features(first, marks, [distance]), _pair_features(second, marks, [distance])])

    def describe(cells: Ints) -> Floats:
        return features(cells // size**2, cells // size % size, cells % size)

    marks, said = _imagined_pairs(size)
    kinds = ((one * size + other) * size + truth)[marked]
    totals = resample(kinds, weights[marked], describe, features(said, np.roll(said, size), marks), 2)
    first, second = (_kappa(part, distance, 0) for part in np.hsplit(totals, 2))
    return summarise(first - second, len(kinds))


def mean_pair_kappa(marks: Ints, weights: Floats, distance: Floats, *, first_only: bool = False) -> Estimate | None:
    """Cohen's kappa averaged over pairs of raters (Light, 1971), each pair counting by the items that it shares.

    `marks` has a row for each item and a column for each rater. Pairs that share few items are left out, as their
    kappa is mostly noise. None if that leaves no pair, which is what a crowd of passing raters looks like.
    With `first_only`, the pairs are those of the first column, which may be a judge, with each of the others.
    """
    given = marks >= 0
    shared = given.T.astype(float) @ given
    pairs = [pair for pair in combinations(range(marks.shape[1]), 2) if pair[0] == 0 or not first_only]
    most = max((shared[pair] for pair in pairs), default=0)
    if not most or most < min(ENOUGH_SHARED, (given.sum(1) > 1).sum() / 2):
        return None
    pairs = [pair for pair in pairs if shared[pair] >= min(ENOUGH_SHARED, most)]
    used = np.any([given[:, a] & given[:, b] for a, b in pairs], axis=0)
    patterns, kinds = _distinct_rows(marks[used])

    def describe(seen: Ints) -> Floats:
        return np.hstack([_pair_features(patterns[seen, a], patterns[seen, b], [distance]) for a, b in pairs])

    prior = np.tile(_pair_features(*_imagined_pairs(len(distance)), [distance]), len(pairs)) / np.sqrt(len(pairs))
    totals = resample(kinds, weights[used], describe, prior, 2)
    kappas = np.stack([_kappa(part, distance, 0) for part in np.hsplit(totals, len(pairs))], axis=1)
    defined = np.isfinite(kappas[0])
    if not defined.any():
        return Estimate(n=int(used.sum()))
    counts = np.array([shared[pair] for pair in pairs])
    return summarise(np.average(kappas[:, defined], axis=1, weights=counts[defined]), int(used.sum()))


def fleiss_kappa(counts: Ints, weights: Floats, distance: Floats | None = None) -> Estimate:
    """Fleiss (1971), from how often each item got each mark. Panels may differ in size: each item counts once."""
    distance = 1 - np.eye(counts.shape[1]) if distance is None else distance
    totals, n = _panel_totals(counts, weights, distance, per_item=True)
    marks = totals[:, 1:]
    return summarise(1 - ratio(totals[:, 0] * marks.sum(1), (marks @ distance * marks).sum(1)), n)


def krippendorff_alpha(counts: Ints, weights: Floats, points: Floats, level: Level) -> Estimate:
    """Krippendorff (2011), from how often each item got each mark. An item with one mark says nothing."""
    pairable = counts.sum(1) > 1
    distance = _alpha_distance(weights[pairable] @ counts[pairable], points, level)
    totals, n = _panel_totals(counts, weights, distance, per_item=False)
    marks = totals[:, 1:]
    return summarise(1 - ratio(totals[:, 0] * (marks.sum(1) - 1), (marks @ distance * marks).sum(1)), n)


def _alpha_distance(frequency: Floats, points: Floats, level: Level) -> Floats:
    if level == "nominal":
        return 1 - np.eye(len(points))
    if level == "ordinal":
        points = (frequency.cumsum() - frequency / 2) / max(frequency.sum(), 1e-300)
    apart: Floats = (points[:, None] - points) ** 2
    return np.nan_to_num(ratio(apart, (points[:, None] + points) ** 2)) if level == "ratio" else apart


def _panel_totals(counts: Ints, weights: Floats, distance: Floats, *, per_item: bool) -> tuple[Floats, int]:
    """Resampled totals of the distance within panels, then of each mark."""

    def features(panels: Floats | Ints) -> Floats:
        size = panels.sum(1, keepdims=True)
        within = (panels @ distance * panels).sum(1, keepdims=True) / (size - 1)
        return np.hstack([within, panels]) / (size if per_item else 1)

    pairable = counts.sum(1) > 1
    patterns, kinds = _distinct_rows(counts[pairable])
    one_hot = np.eye(len(distance))
    one, other = _imagined_pairs(len(distance))
    prior = features(one_hot[one] + one_hot[other])
    return resample(kinds, weights[pairable], lambda seen: features(patterns[seen]), prior, 2), len(kinds)


def _distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """As `np.unique` along an axis, which is many times slower."""
    order = np.lexsort(rows.T)
    first = np.r_[True, np.diff(rows[order], axis=0).any(1)][: len(rows)]
    return rows[order][first], (first.cumsum() - 1)[np.argsort(order)]


def _imagined_pairs(size: int) -> tuple[Ints, Ints]:
    """Each mark with itself and with its neighbour. For pass and fail, the four cells of the table."""
    marks = np.arange(size)
    return np.r_[marks, marks], np.r_[marks, np.abs(marks - 1) % size]


def _pair_features(one: Ints, other: Ints, distances: list[Floats]) -> Floats:
    """Each side's mark, one-hot, then the distances between them. All zero where either gave none."""
    one_hot = np.eye(len(distances[0]))
    features = np.column_stack([one_hot[one], one_hot[other], *(table[one, other] for table in distances)])
    return np.where(((one >= 0) & (other >= 0))[:, None], features, 0)


def _kappa(totals: Floats, distance: Floats, column: int) -> Floats:
    size = len(distance)
    one, other = totals[:, :size], totals[:, size : 2 * size]
    return 1 - ratio(totals[:, 2 * size + column] * one.sum(1), (one @ distance * other).sum(1))
