"""Drawing drafts for review from the stored decisions."""

import random
from collections import Counter
from datetime import datetime

from monitoring.statistics.sampling import NEW, REPLACED, allocate, place, stand_ins
from schemas import limits
from schemas.gate import Verdict
from schemas.labels import Item, Round, RoundItem
from schemas.settings.review import ReviewSettings
from workers.runtime.clock import milliseconds
from workers.views.reviews import ReviewView
from workers.views.traffic import LOTS, TrafficView

_IN_PERIOD = "at > :since AND at <= :until"
_IS_NEW = "coalesce(age_days <= :new_days, 0)"
_EARLIER = (
    f"decisions JOIN json_each('{list(range(limits.REVISIONS))}') ON value < attempts - 1 AND judged >> value & 1"
)
_LAST_WAS_JUDGED = "judged >> (attempts - 1)"
_LOW_CONFIDENCE_SCAN = 20


def draw_sample(
    traffic: TrafficView, blank: Round, settings: ReviewSettings, new_days: float
) -> tuple[Round, list[Item]]:
    """Fill a round from the decisions of its period. The same decisions and seed give the same round.

    A draft that broke a product rule was shown to no judge, so it is neither drawn nor stood for.
    """
    scope = {"since": milliseconds(blank.since), "until": milliseconds(blank.created_at), "new_days": new_days}
    population = Counter[str]()
    replaced = {"": 0, NEW: 0}
    census = f"""SELECT outcome, {_IS_NEW}, judged, {_LAST_WAS_JUDGED}, count(*) FROM decisions WHERE {_IN_PERIOD}
        GROUP BY 1, 2, 3, 4"""
    for outcome, new, judged, last, count in traffic.db.execute(census, scope):
        population[outcome + NEW * new] += last * count
        replaced[NEW * new] += (judged.bit_count() - last) * count
    if settings.drafts == "all":
        population.update({REPLACED + age: count for age, count in replaced.items()})
        replaced = {}
    if not (population := +population):
        return blank, []
    stands_for, unseen = stand_ins(population, replaced)
    shuffler = random.Random(f"{blank.seed} {blank.id}")
    shuffle = {"times": shuffler.randrange(1, LOTS), "plus": shuffler.randrange(LOTS)}
    drawn: list[tuple[RoundItem, Item]] = []
    for stratum, size in allocate(population, settings.size, settings).items():
        chance = {"stratum": stratum, "probability": size / population[stratum], "weight": stands_for[stratum] / size}
        for item in _lowest_lots(traffic, stratum, scope | shuffle | {"size": size}):
            drawn.append((RoundItem.of(item).model_copy(update=chance), item))
    first = traffic.select("at > ? ORDER BY at LIMIT 1", scope["since"])
    found = {"population": dict(population), "unseen": unseen, "earliest": first[0].decided_at if first else None}
    return _filled(blank.model_copy(update=found), drawn)


def _lowest_lots(traffic: TrafficView, stratum: str, values: dict[str, float]) -> list[Item]:
    outcome = stratum.removesuffix(NEW)
    last = "decisions", "attempts - 1", f"outcome = :outcome AND {_LAST_WAS_JUDGED}"
    source, draft, kind = (_EARLIER, "value", "1") if outcome == REPLACED else last
    query = f"""SELECT seq, {draft} FROM {source} WHERE {_IN_PERIOD} AND {kind} AND {_IS_NEW} = :new
        ORDER BY (lot * ({draft} + 1) % {LOTS} * :times + :plus) % {LOTS} LIMIT :size"""
    chosen = traffic.db.execute(query, {**values, "outcome": outcome, "new": stratum.endswith(NEW)}).fetchall()
    found = (
        Item.of(decision, decision.attempts[draft].attempt)
        for seq, draft in chosen
        for decision in traffic.select("seq = ?", seq)
    )
    return [item for item in found if item]


def draw_unsure(
    traffic: TrafficView, reviews: ReviewView, blank: Round, settings: ReviewSettings
) -> tuple[Round, list[Item]]:
    """Fill a round with the period's least confident last drafts that nobody has been asked about."""
    drawn: dict[str, tuple[RoundItem, Item]] = {}
    for verdict in _least_confident(traffic, blank.since, settings):
        decision = traffic.decision(verdict.item_id) if len(drawn) < settings.low_confidence_size else None
        if (item := decision and Item.of(decision)) and _is_about(verdict, item) and not _was_asked(reviews, item):
            drawn[item.item_id] = RoundItem.of(item), item
    return _filled(blank, list(drawn.values()))


def _is_about(verdict: Verdict, item: Item) -> bool:
    return verdict.attempt == item.attempt and verdict.fingerprint in (None, item.fingerprint)


def _was_asked(reviews: ReviewView, item: Item) -> bool:
    """Whether a draft of this submission was drawn or labelled. An earlier use of its id does not count."""
    kept = reviews.items(item.item_id)
    return any(each.decided_at == item.decided_at for each in kept) if kept else reviews.is_under_review(item.item_id)


def _least_confident(traffic: TrafficView, since: datetime | None, settings: ReviewSettings) -> list[Verdict]:
    query = "SELECT raw FROM verdicts WHERE at > ? AND confidence < ? ORDER BY confidence, digest LIMIT ?"
    values = (milliseconds(since), settings.low_confidence, settings.low_confidence_size * _LOW_CONFIDENCE_SCAN)
    return [Verdict.decode(raw) for (raw,) in traffic.db.execute(query, values)]


def _filled(blank: Round, drawn: list[tuple[RoundItem, Item]]) -> tuple[Round, list[Item]]:
    drawn.sort(key=lambda pair: place(blank.id, pair[0].item_id, pair[0].attempt))
    return blank.model_copy(update={"items": [entry for entry, _ in drawn]}), [item for _, item in drawn]
