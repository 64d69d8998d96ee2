"""A simulated retune. A real one takes the embedded model hours, so the demo leaves that to `jurat tune`."""

from collections.abc import Sequence

from jurat.example.simulation import JUDGE
from jurat.example.simulation.gate import Dice
from monitoring.scorecard.benchmark import SPLITS, Example
from monitoring.scorecard.rubric_score import Answer, compared
from schemas.gate import Decision
from schemas.record import Mark
from schemas.rubrics import Evidence, ShadowVerdict
from schemas.topics import Topic
from workers.review.live_scorecard import LiveScorecard
from workers.rubrics.rubric_store import RubricStore, proposal
from workers.stream.kafka import Kafka
from workers.tuning.benchmark import live_benchmarks

CRITERION = "grounded"

_RULES = (
    "Fail a prize, a true story, a filming location or a score that the context does not mention.",
    "Check every clause: a sentence that starts with supported facts can end with an invented one.",
)
_NOTE = "Simulated: these rules come with the example, and dice answered for the judge in the test and in shadow."


async def propose_candidate(
    kafka: Kafka,
    scorecard: LiveScorecard,
    store: RubricStore,
    dice: Dice,
    episodes: list[str],
    traffic: Sequence[Decision],
) -> None:
    """The candidate answers the episodes of drift, so that they start no real retune."""
    settings = scorecard.settings
    benchmark = (await live_benchmarks(scorecard, store.history.live, settings.tuning))[CRITERION]
    before, after = (
        {each: _answer(dice, each, drifted) for each in benchmark.split("test")} for drifted in (True, False)
    )
    splits: dict[str, int] = {name: len(benchmark.split(name)) for name in SPLITS}
    evidence = Evidence(judge=JUDGE, splits=splits, **compared(before, after))
    live = store.history.live[CRITERION]
    rubric, facts = live.model_copy(update={"rules": _RULES}), {"evidence": evidence, "episodes": episodes}
    await store.write(
        CRITERION, lambda past: proposal(past, rubric, live.version, "tuning", "simulated-retune", _NOTE, **facts)
    )
    version = store.history.lineage(CRITERION).candidates[-1].number
    await kafka.publish_all(Topic.SHADOW, [_in_shadow(dice, each, version) for each in traffic])


def _answer(dice: Dice, example: Example, drifted: bool) -> Answer:
    text = dice.texts[example.item.item_id]
    fails = dice.judge_fails(text, CRITERION, drifted)
    return Answer(_mark(fails), text.judges_reason(CRITERION, fails), fails, CRITERION in text.flaws if fails else None)


def _in_shadow(dice: Dice, decision: Decision, version: int) -> ShadowVerdict:
    text, draft = dice.texts[decision.id], decision.attempts[-1]
    live, fails = (
        next(each for each in draft.verdicts if each.criterion == CRITERION),
        dice.judge_fails(text, CRITERION),
    )
    same = live.label == _mark(fails)
    return ShadowVerdict(
        item_id=decision.id,
        attempt=draft.attempt,
        criterion=CRITERION,
        version=version,
        judge=JUDGE,
        label=_mark(fails),
        reason=text.judges_reason(CRITERION, fails),
        live_label=live.label,
        live_reason=live.reason,
        change="none" if same else "would_fail" if fails else "would_pass",
        text=None if same else draft.text,
    )


def _mark(fails: bool) -> Mark:
    return "fail" if fails else "pass"
