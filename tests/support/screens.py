"""Screens with known weights, and traffic that screens can be fitted on."""

import random

from schemas.rubrics import FittedScreens, JudgeModel
from schemas.screens import LinearModel, SignalWeight

SMALL = JudgeModel(table="small", name="small")


def trusting_small(model=SMALL, audit_share=1e-9):
    """They pass above a probability of 0.9 from the model `small`, and fail below 0.1."""
    return FittedScreens(
        names=("small",),
        models={"small": model},
        model=LinearModel(bias=-0.5, signals={"small/pass": SignalWeight(weight=1, low=0, high=1)}),
        pass_above=0.4,
        fail_below=-0.4,
        allowance=0.05,
        audit_share=audit_share,
        fail_share=0.3,
    )


def explanations(prefix, count, flaw="FLAW"):
    """Every second one has the flaw. Its word is in every context, so only the word itself gives it away."""
    draw, words = random.Random(prefix), [f"{a}{b}o" for a in "bdgkmp" for b in ("al", "en", "ir", "on", "ur")]
    rows = []
    for number in range(count):
        facts = draw.sample(words, 10)
        context = draw.sample([*facts, "FLAW", "BLOT"], 12)
        text = " ".join([*facts[:5], flaw if number % 2 else facts[5]])
        rows.append({"id": f"{prefix}-{number}", "text": text, "context": " ".join(context)})
    return rows


def calls_to(model, name):
    return [call for call in model.calls if call.body["model"] == name]
