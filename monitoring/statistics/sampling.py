"""How many drafts a review round takes from each stratum, and what each then stands for."""

import hashlib
from collections.abc import Mapping

from schemas.settings.review import ReviewSettings

NEW = "/new"
REPLACED = "replaced"
"""The stratum of failed drafts that a revision followed. It is drawn from only if `review.drafts` is "all"."""


def allocate(population: Mapping[str, int], size: int, settings: ReviewSettings) -> dict[str, int]:
    """Share `size` among the strata: by outcome in fixed shares, and within an outcome with a tilt to new items.

    Every stratum gets one draft before any gets two, because a stratum with none could not be weighted back in.
    """
    tilted = {name: n * (settings.new_item_tilt if name.endswith(NEW) else 1) for name, n in sorted(population.items())}
    claims = {
        name: getattr(settings.shares, _outcome(name))
        * n
        / sum(other for peer, other in tilted.items() if _outcome(peer) == _outcome(name))
        for name, n in tilted.items()
        if n
    }
    taken = dict.fromkeys(claims, 1)
    # Sainte-Laguë's method: the next place goes to the largest claim for the places that it already has.
    for _ in range(min(size, sum(population.values())) - len(taken)):
        open_strata = [name for name in claims if taken[name] < population[name]]
        taken[max(open_strata, key=lambda name: claims[name] / (taken[name] + 0.5))] += 1
    return taken


def stand_ins(population: Mapping[str, int], replaced: Mapping[str, int]) -> tuple[dict[str, float], float]:
    """How many drafts each stratum stands for when only last drafts are reviewed, and the round's `unseen`.

    A revision hides the draft that the judge failed, so among last drafts a sound judge seems to miss most bad
    texts. The dropped drafts therefore stand for the `replaced` ones too, which are counted by "" and NEW.
    """
    stands_for: dict[str, float] = dict(population)
    unseen = 0
    for age, count in replaced.items():
        dropped = next((name for name in ("dropped" + age, "dropped", "dropped" + NEW) if population.get(name)), None)
        if dropped:
            stands_for[dropped] += count
        else:
            unseen += count
    return stands_for, unseen / sum(population.values())


def place(round_id: str, item_id: str, attempt: int) -> bytes:
    """Sorts a round into an order that says nothing of strata or verdicts."""
    return hashlib.blake2b(f"{round_id}\0{item_id}\0{attempt}".encode(), digest_size=8).digest()


def _outcome(stratum: str) -> str:
    return stratum.removesuffix(NEW).replace(REPLACED, "dropped")
