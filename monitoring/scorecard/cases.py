"""A labelled draft as the figures see it: its panel, its verdicts, and how many drafts it stands for."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from monitoring.scorecard.drafts import Draft, Judge
from monitoring.scorecard.join import Answer, Join
from monitoring.statistics.sampling import NEW, REPLACED
from schemas.gate import RULES_JUDGE, Verdict
from schemas.labels import Item, Label, Round, RoundItem
from schemas.names import folded
from schemas.record import now


@dataclass(slots=True, eq=False)
class Sampling:
    """Where a labelled draft lies in the round that drew it, or that could have."""

    round: str
    stratum: str
    places: list[RoundItem]
    """Empty if it was not drawn."""
    answered: bool
    """It was drawn, and labelled in the round."""
    outside: bool
    """It has a label that is in no round."""
    unnamed: list[str]
    """The raters, `folded`, whose first label on it named no round and came after the draw."""


@dataclass(slots=True)
class Case:
    """One draft on one criterion, with everything said about it."""

    item_id: str
    attempt: int
    arrived: int
    """Where its first label came among all labels."""
    labels: dict[str, Label]
    verdicts: dict[Judge, Verdict]
    same_reason: Mapping[str, bool]
    weight: float = 1
    round: str | None = None
    generator: str | None = None
    new: bool = False
    served: bool = False
    unseen: float = 0
    """How many drafts that the judge failed are hidden behind this one, with no labelled draft to stand for them."""
    criterion: str = ""
    fingerprint: str | None = None
    item: Item | None = None
    sampling: Sampling | None = None


def cases_of(
    join: Join, rounds: Mapping[str, Round], new_item_days: float, spelling: Callable[[str], str]
) -> dict[tuple[Draft, str], Case]:
    """By draft and criterion, the labels that are of a sample of traffic. A round's weights are left to `reweigh`."""
    panels: defaultdict[tuple[Draft, str], list[Answer]] = defaultdict(list)
    for (draft, criterion, _), answer in join.answers.items():
        traffic = not draft.written or answer.round in rounds
        # Raters' agreement needs no text, so the labels of an id that is not on record still count.
        if answer.sampled and traffic and join.mismatch(draft) in (None, "unknown_id"):
            panels[draft, criterion].append(answer)
    seen: defaultdict[tuple[str, datetime | None], list[int]] = defaultdict(list)
    for draft, criterion in panels:
        for attempt in draft.attempts:
            insort(seen[criterion, draft.decided_at], attempt)
    cases = {}
    for (draft, criterion), answers in panels.items():
        item = draft.item
        given = [label for answer in answers for label, round in answer.history if round == answer.round]
        case = cases[draft, criterion] = Case(
            answers[0].label.item_id,
            draft.attempt,
            min([answer.arrived for answer in answers]),
            {spelling(answer.label.rater): answer.label for answer in answers},
            draft.verdicts.get(criterion, {}),
            join.records.same_reason,
            criterion=criterion,
            fingerprint=draft.fingerprint,
            item=item,
            served=draft.served,
        )
        unseen = None
        for label in sorted(given, key=lambda label: label.round is not None):
            case.weight, case.round = label.weight or case.weight, label.round or case.round
            case.generator = label.generator or case.generator
            case.new = case.new if label.new is None else label.new
            unseen = unseen if label.unseen is None else label.unseen
        asked = [rounds[each.round] for each in answers if each.round and each.round in rounds]
        if round := max(asked, key=lambda round: round.created_at) if asked else None:
            case.round, unseen = round.id, round.unseen
        if case.round and any(answer.given_in(None) for answer in answers):
            case.round = None
        if unseen is None and case.weight == 1 and (item or join.drafts.first_judged < draft.attempt):
            # The drafts that came before this one, less those that have a label.
            unseen = max(0, draft.attempt - bisect_left(seen[criterion, draft.decided_at], draft.attempt))
        case.unseen = unseen or 0
        if item:
            case.generator = item.generator or case.generator
            if item.item_added_at:
                case.new = (item.decided_at or now()) - item.item_added_at <= timedelta(days=new_item_days)
        if rounds:
            case.sampling = _sampling(case, answers, join.drawn.get(draft, {}), round, rounds)
    return cases


def _sampling(
    case: Case,
    answers: list[Answer],
    drawn: Mapping[str, list[RoundItem]],
    answered: Round | None,
    rounds: Mapping[str, Round],
) -> Sampling | None:
    round = answered if answered and answered.id in drawn else None
    if not (round := round or next((each for each in rounds.values() if in_period(case, each)), None)):
        return None
    if places := drawn.get(round.id, []):
        stratum = places[0].stratum
    elif case.item and case.item.verdicts and case.item.verdicts[0].judge == RULES_JUDGE:
        return None
    else:
        stratum = f"{case.item.outcome if case.item and case.item.last else REPLACED}{NEW * case.new}"
    drawn_at = round.created_at.timestamp()
    unnamed = [folded(each.label.rater) for each in answers if each.at >= drawn_at and not each.history[0][0].round]
    outside = any(answer.given_in(None) for answer in answers)
    return Sampling(round.id, stratum, places, round is answered and bool(places), outside, unnamed)


def in_period(case: Case, round: Round) -> bool:
    """Whether the round is a sample of the decisions among which this draft's was."""
    at = case.item.decided_at if case.item and round.queue == "sample" else None
    return at is not None and (round.earliest or round.since or at) <= at <= round.created_at
