"""The live benchmark: every draft on `items` that has a label."""

import asyncio
from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

from monitoring.scorecard.benchmark import Benchmark, build_benchmark, labelled_drafts
from schemas.errors import BadInput
from schemas.labels import Item, Label, same_content
from schemas.settings.gate import Criterion
from schemas.settings.tuning import TuningSettings
from schemas.topics import Topic
from workers.review.live_scorecard import LiveScorecard
from workers.review.raters import Raters
from workers.rubrics.rubric_store import RubricStore
from workers.stream.follower import Follower
from workers.views.reviews import ReviewView


class Added(NamedTuple):
    items: int
    labels: int
    textless: int


async def live_benchmarks(
    reviews: Follower[ReviewView], store: RubricStore, criteria: Mapping[str, Criterion], settings: TuningSettings
) -> dict[str, Benchmark]:
    await reviews.catch_up()
    versions = {name: store.history.live[name].guideline_version for name in criteria}

    def build() -> dict[str, Benchmark]:
        with closing(ReviewView(reviews.view.folder)) as view:
            labelled, rounds = list(labelled_drafts(view.items(), view.labels())), view.rounds()
        return {
            name: build_benchmark(name, criteria[name], labelled, settings, versions[name], rounds) for name in criteria
        }

    return await asyncio.to_thread(build)


async def add_to_benchmark(
    live: LiveScorecard,
    store: RubricStore,
    raters: Raters,
    items: list[Item],
    labelled: list[tuple[Item | None, Label]],
) -> Added:
    """Publish what is new, or nothing if any of it is refused. A label that names no guideline gets the live one."""
    await live.catch_up()
    view, traffic, history = live.reviews.view, live.traffic.view, store.history
    known = {(item.item_id, item.attempt): item for item in view.items()}
    for item in items:
        decision = traffic.decision(item.item_id)
        held = known.get((item.item_id, item.attempt)) or (decision and Item.of(decision, item.attempt))
        if held and not same_content(held, item):
            where = "the benchmark" if (item.item_id, item.attempt) in known else "a decision"
            raise BadInput(f"the id {item.item_id!r} names another text or context in {where}; give it a new id")
    new_items = [
        item for item in items if (item.item_id, item.attempt) not in known and not history.erased(item.item_id)
    ]
    current = {_slot(item, label): label for item, label in labelled_drafts(known.values(), view.labels())}
    new_labels, textless = [], 0
    for in_file, given in labelled:
        label = raters.respell(given)
        draft = in_file or view.item(label.item_id, label.attempt)
        textless += draft is None
        before, rubric = current.get(_slot(draft, label)), history.live.get(label.criterion)
        if history.erased(label.item_id) or (before and _repeats(label, before)):
            continue
        version = label.guideline_version or (rubric.guideline_version if rubric else None)
        label = label.model_copy(
            update={"attempt": draft.attempt if draft else label.attempt, "guideline_version": version}
        )
        try:
            new_labels.append(Label.admit(label.encode()))
        except BadInput as error:
            raise BadInput(f"the label of {label.rater!r} on {label.item_id!r} is {error}") from None
    await live.reviews.publish(Topic.ITEMS, new_items)
    await live.reviews.publish(Topic.LABELS, new_labels)
    return Added(len(new_items), len(new_labels), textless)


def _slot(item: Item | None, label: Label) -> tuple[object, ...]:
    return label.item_id, item.attempt if item else label.attempt, label.criterion, label.rater


def _repeats(label: Label, before: Label) -> bool:
    same_answer = (label.label, label.rationale or None) == (before.label, before.rationale or None)
    return same_answer and label.guideline_version in (None, before.guideline_version)
