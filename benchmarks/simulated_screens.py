"""Simulated screens, whose true rates of error are known."""

import numpy as np

from monitoring.screens.audit import Audited, first_slip
from monitoring.screens.linear import Features
from monitoring.screens.records import Row
from schemas.screens import LinearModel, Screens

ANSWERS = np.array(["pass", "fail", "unsure"])


def draw(random, count, fail_share=0.3, group_size=1, shared=0.0):
    """The judge's verdicts, three screens' signals, and the groups. `shared` of the variance is common to a group."""
    groups = np.arange(count) // group_size

    def noise():
        return shared**0.5 * random.normal(size=count)[groups] + (1 - shared) ** 0.5 * random.normal(size=count)

    latent = noise()
    passed = latent > np.quantile(latent, fail_share)
    return passed, {"good": 2 * passed + noise(), "weak": 0.5 * passed + noise(), "coin": noise()}, groups


def as_rows(passed, signals, groups):
    return [
        Row({name: Features({"x": values[i]}) for name, values in signals.items()}, bool(passed[i]), str(group), True)
        for i, group in enumerate(groups)
    ]


def true_errors(screens, passed, signals):
    """The shares of fails passed and of passes failed, on a population too large to score row by row."""
    scores = screens.model.bias + sum(
        term.weight * signals[name.removesuffix("/x")].clip(term.low, term.high)
        for name, term in screens.model.signals.items()
    )
    return (
        0 if screens.pass_above is None else (scores[~passed] > screens.pass_above).mean(),
        0 if screens.fail_below is None else (scores[passed] < screens.fail_below).mean(),
    )


def live_screens(allowance=0.05, fail_share=0.08):
    return Screens(
        names=("learned",),
        model=LinearModel(bias=0),
        pass_above=1,
        fail_below=-1,
        allowance=allowance,
        audit_share=0.05,
        fail_share=fail_share,
    )


def drafts_until_suspended(random, screens, *phases):
    """Infinity if never. A phase is its number of drafts, then the chances of ANSWERS for a fail and a pass."""
    positions, audited, start = [], [], 0
    for drafts, of_fails, of_passes in phases:
        chosen = np.flatnonzero(random.random(drafts) < screens.audit_share)
        passed = random.random(len(chosen)) >= screens.fail_share
        answers = np.where(passed, *(random.choice(ANSWERS, len(chosen), p=p) for p in (of_passes, of_fails)))
        audited += map(Audited, answers.tolist(), passed.tolist())
        positions += (start + chosen + 1).tolist()
        start += drafts
    slip = first_slip(screens, audited)
    return np.inf if slip is None else positions[slip.position]
