"""How many drafts each labelled draft of a round's period stands for.

A draft that would have been labelled whether the round drew it or not stands for itself. The round's other drafts are
a random sample of the rest of their stratum, and stand for that rest. So no draft is counted twice, and where every
draft is labelled every weight is 1.
"""

from collections import Counter, defaultdict
from collections.abc import Collection

from monitoring.scorecard.cases import Case, Sampling
from monitoring.statistics.sampling import REPLACED
from schemas.labels import Round, RoundItem


def reweigh(round: Round, cases: Collection[Case]) -> None:
    """Set the weight and round of those that were labelled in the round. `cases` are its period's, on one criterion."""
    strata: defaultdict[str, list[tuple[Case, Sampling]]] = defaultdict(list)
    for case in cases:
        if case.sampling:
            strata[case.sampling.stratum].append((case, case.sampling))
    samplings = [sampling for members in strata.values() for _, sampling in members]
    independent = _independent_raters(samplings)

    # A dropped draft also stands for drafts that revisions replaced, except those that have a label of their own.
    replaced = sum(_replaced_share(each.places) for each in samplings if each.answered)
    labelled = sum(each.stratum.startswith(REPLACED) for each in samplings)
    unlabelled_share = max(0, 1 - labelled / replaced) if replaced else 0

    for stratum, members in strata.items():
        anyway, asked = [], []
        for case, each in members:
            if each.outside or not each.places or independent.intersection(each.unnamed):
                anyway.append(each)
                case.round = None if each.answered else case.round
            elif each.answered:
                asked.append(each)
                case.round = round.id
        if asked:
            size = round.population.get(stratum) or _drawn_for([one for one in round.items if one.stratum == stratum])
            scale = (size - len(anyway)) / max(1, size - sum(_drawn_for(each.places) for each in anyway))
        else:
            # A rater may have answered the round and gone on to other drafts. The drawn ones stand for what is left.
            asked = [each for each in anyway if each.answered and not each.outside]
            sampled = sum(_drawn_for(each.places) for each in asked)
            scale = 1 - sum(not each.places for each in anyway) / sampled if sampled else 0
        standing_in = set(asked)
        for case, each in members:
            if each.answered:
                own = max(1, scale * _drawn_for(each.places)) if each in standing_in else 1
                case.weight = _tidy(own + unlabelled_share * _replaced_share(each.places))


def _independent_raters(samplings: list[Sampling]) -> set[str]:
    """Those who choose their own drafts: chance explains at least half of the drawn ones that they labelled.

    With probability p of being drawn, each such label on an undrawn draft comes with p ÷ (1 - p) on drawn ones.
    """
    odds = {
        one.stratum: p / (1 - p) for each in samplings for one in each.places if 0 < (p := one.probability or 0) < 1
    }
    drawn = Counter[str]()
    by_chance: defaultdict[str, float] = defaultdict(float)
    for each in samplings:
        for rater in each.unnamed if each.stratum in odds else ():
            if each.places:
                drawn[rater] += 1
            else:
                by_chance[rater] += odds[each.stratum]
    return {rater for rater, count in drawn.items() if _tidy(2 * by_chance[rater]) >= count}


def _drawn_for(places: list[RoundItem]) -> float:
    return sum(1 / place.probability if place.probability else place.weight or 1 for place in places)


def _replaced_share(places: list[RoundItem]) -> float:
    return max(0, _tidy(sum(place.weight or 0 for place in places) - _drawn_for(places)))


def _tidy(value: float) -> float:
    """Without rounding errors, which would make equal weights differ."""
    return round(value, 9)
