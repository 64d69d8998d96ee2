"""Whether a judge that is 80% sure is right 80% of the time. Confidence is in the label that the judge gave."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitoring.statistics.estimate import Bools, Estimate, Floats, Ints, bounded, ratio, resample, share, summarise
from schemas.record import Mark

BINS = 10
THRESHOLDS = (0.6, 0.7, 0.8, 0.9, 1.0)


@dataclass(frozen=True)
class ConfidenceBin:
    above: float
    up_to: float
    confidence: float
    accuracy: Estimate


@dataclass(frozen=True)
class ConfidenceThreshold:
    threshold: float
    sent_to_people: Estimate
    wrong_among_rest: Estimate
    errors_caught: Estimate


def confidence_in(label: Mark, samples: Sequence[Mark]) -> float:
    return samples.count(label) / len(samples)


def calibration_figures(confidence: Floats, right: Bools, weights: Floats) -> dict[str, Estimate]:
    """Expected calibration error over ten equal bins (Naeini et al., 2015), and Brier's score."""
    if not len(confidence):
        return {"ece": Estimate(), "brier": Estimate()}
    levels, level = np.unique(confidence, return_inverse=True)

    def features(sure: Floats, correct: Ints) -> Floats:
        gap = (correct - sure)[:, None]
        return np.hstack([np.ones_like(gap), gap**2, np.eye(BINS)[_bin(sure)] * gap])

    prior = features(np.full(2, np.median(confidence)), np.arange(2))
    totals = resample(level * 2 + right, weights, lambda seen: features(levels[seen // 2], seen % 2), prior)
    gaps = totals[:, 2:] / totals[:, :1]
    errors = np.abs(gaps).sum(1)
    # Noise only adds to a sum of absolute gaps, so its percentiles never reach down to a well calibrated judge's 0.
    # The true error is within the total noise of the observed one, by the triangle inequality.
    noise = float(np.quantile(np.abs(gaps[1:] - gaps[0]).sum(1), 0.95))
    return {
        "ece": bounded(errors[0], max(0, errors[0] - noise), float(np.quantile(errors[1:], 0.975)), len(right)),
        "brier": summarise(ratio(totals[:, 1], totals[:, 0]), len(right)),
    }


def reliability(confidence: Floats, right: Bools, weights: Floats) -> list[ConfidenceBin]:
    """The bins that hold anything: each one's mean confidence, and how often the judge was right in it."""
    bins = _bin(confidence)
    return [
        ConfidenceBin(
            above=index / BINS,
            up_to=(index + 1) / BINS,
            confidence=round(float(np.average(confidence[bins == index], weights=weights[bins == index])), 12),
            accuracy=share(right[bins == index], weights[bins == index]),
        )
        for index in np.unique(bins).tolist()
    ]


def thresholds(confidence: Floats, right: Bools, weights: Floats) -> list[ConfidenceThreshold]:
    """If verdicts below a confidence went to people: how many would, and how many of the rest would be wrong."""
    return [
        ConfidenceThreshold(
            threshold=threshold,
            sent_to_people=share(confidence < threshold, weights),
            wrong_among_rest=share(~right[confidence >= threshold], weights[confidence >= threshold]),
            errors_caught=share(confidence[~right] < threshold, weights[~right]),
        )
        for threshold in (THRESHOLDS if len(confidence) else ())
    ]


def _bin(confidence: Floats) -> Ints:
    return np.array(np.clip(np.ceil(np.round(confidence * BINS, 9)) - 1, 0, BINS - 1), dtype=np.int64)
