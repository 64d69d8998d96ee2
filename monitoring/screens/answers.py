"""What fitted screens say of one draft. The gate runs this, so it needs no scipy."""

from collections.abc import Mapping, Sequence

from monitoring.screens.linear import Features, score
from schemas.screens import Answer, Screens

Opinions = Mapping[str, Features]
"""What each screen made of a draft, by the screen's name. A screen that gave no answer is left out."""


def answer(screens: Screens, opinions: Opinions) -> Answer:
    """The judge must be asked after "unsure", which is also the answer when a screen or a signal is missing."""
    if any(name not in opinions for name in screens.names):
        return "unsure"
    value = score(screens.model, join(screens.names, opinions))
    if value is not None and screens.pass_above is not None and value > screens.pass_above:
        return "pass"
    if value is not None and screens.fail_below is not None and value < screens.fail_below:
        return "fail"
    return "unsure"


def join(names: Sequence[str], opinions: Opinions) -> Features:
    """The named screens' features as one row."""
    given = {name: opinions[name] for name in names if name in opinions}
    return Features(
        {f"{name}/{signal}": value for name, one in given.items() for signal, value in one.signals.items()},
        frozenset().union(*(one.words for one in given.values())),
    )
