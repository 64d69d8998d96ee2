"""Simulated decisions, and simulated labels on them."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import combinations

from jurat.example.simulation import GENERATORS, JUDGE
from jurat.example.simulation.texts import CRITERIA, Text
from schemas.gate import Attempt, Decision, Outcome, Verdict
from schemas.labels import Finding, Item, Label, Round, RoundItem, reason_pair

_REVISIONS, _MENDS = 3, 0.35
_JUDGE_IMAGINES, _JUDGE_MISSES, _DRIFTED_MISSES = 0.005, 0.02, 0.7
_RATER_MISSES, _RATER_IMAGINES = 0.06, 0.015
_NEW_ITEMS = 0.15


class Dice:
    """Remembers each last draft's true flaws, for the raters to find."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.texts: dict[str, Text] = {}

    def decide(self, at: datetime, drifted: bool) -> Decision:
        """A `drifted` judge often overlooks invented facts."""
        id, generator = f"simulated-{len(self.texts) + 1:04}", self.random.choice(list(GENERATORS))
        text = Text.invent(self.random).written(self.random, GENERATORS[generator])
        attempts: list[Attempt] = []
        while not attempts or (attempts[-1].failed and len(attempts) <= _REVISIONS):
            if attempts and self.random.random() < _MENDS:
                text = text.without(attempts[-1].failed)
            text = replace(text, phrasing=len(attempts))
            verdicts = [self._verdict(id, len(attempts), name, text, drifted) for name in CRITERIA]
            failed = [each.criterion for each in verdicts if each.label == "fail"]
            attempts.append(
                Attempt(attempt=len(attempts), text=text.words, author=generator, verdicts=verdicts, failed=failed)
            )
        self.texts[id] = text
        outcome: Outcome = "dropped" if attempts[-1].failed else "revised" if len(attempts) > 1 else "served"
        return Decision(
            id=id,
            outcome=outcome,
            text=None if outcome == "dropped" else text.words,
            attempts=attempts,
            metadata={"simulated": True},
            generator=generator,
            context=text.context,
            item_added_at=at - timedelta(days=3 if self.random.random() < _NEW_ITEMS else 400),
            decided_at=at,
        )

    def judge_fails(self, text: Text, criterion: str, drifted: bool = False) -> bool:
        if criterion not in text.flaws:
            return self.random.random() < _JUDGE_IMAGINES
        return self.random.random() >= (_DRIFTED_MISSES if drifted and criterion == "grounded" else _JUDGE_MISSES)

    def _verdict(self, id: str, attempt: int, criterion: str, text: Text, drifted: bool) -> Verdict:
        fails = self.judge_fails(text, criterion, drifted)
        odds = (1, 5, 60) if fails == (criterion in text.flaws) else (5, 4, 3)
        return Verdict(
            item_id=id,
            attempt=attempt,
            criterion=criterion,
            judge=JUDGE,
            rubric_version=1,
            label="fail" if fails else "pass",
            reason=text.judges_reason(criterion, fails),
            confidence=self.random.choices((0.6, 0.8, 1.0), odds)[0],
        )

    def labels(self, round: Round, drawn: RoundItem, raters: Sequence[str]) -> Iterator[Label]:
        text, where = (
            self.texts[drawn.item_id],
            drawn.model_dump(include={"item_id", "attempt", "fingerprint", "weight"}),
        )
        for rater in raters:
            for name in CRITERIA:
                fails = self.random.random() < (1 - _RATER_MISSES if name in text.flaws else _RATER_IMAGINES)
                yield Label(
                    criterion=name,
                    rater=rater,
                    label="fail" if fails else "pass",
                    rationale=text.rationale(name, self.random) if fails else None,
                    round=round.id,
                    guideline_version=1,
                    **where,
                )

    def finding(self, item: Item, labels: Sequence[Label]) -> Finding:
        """Every comparison of reasons, which would otherwise each cost a call to the meta-judge."""
        same: dict[str, bool] = {}
        for verdict in item.verdicts:
            if verdict.label == "fail":
                reasons = [verdict.reason, *(each.rationale for each in labels if each.criterion == verdict.criterion)]
                real = verdict.criterion in self.texts[item.item_id].flaws
                same |= {reason_pair(*pair): real for pair in combinations(filter(None, reasons), 2)}
        return Finding(item_id=item.item_id, same_reason=same)
