"""What screens do to agreement with people, and when that vetoes them."""

import numpy as np

from monitoring.statistics.estimate import Bools, Estimate, Floats, ratio, resample, summarise

TOLERATED_FALL = 0.01

# A row for each kind of label: people failed it or passed it, and the screens made the verdict worse, the same or
# better. The columns are: a fail, its change, a pass, its change.
_KINDS = np.array([[1.0, -1, 0, 0], [1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, -1], [0, 0, 1, 0], [0, 0, 1, 1]])


def accuracy_change(people: Bools, judge: Bools, screened: Bools, weights: Floats) -> Estimate:
    """Balanced accuracy with the screens less that of the judge alone. Undefined unless people gave both labels."""
    kinds = 3 * people + 1 + (screened == people) - (judge == people)
    totals = resample(kinds, weights, lambda seen: _KINDS[seen], _KINDS)
    return summarise((ratio(totals[:, 1], totals[:, 0]) + ratio(totals[:, 3], totals[:, 2])) / 2, len(people))


def vetoes(change: Estimate) -> bool:
    """Labels veto a fit if balanced accuracy falls by over a point, and its whole 95% interval is a fall."""
    return change.value is not None and change.high is not None and change.value < -TOLERATED_FALL and change.high < 0
