"""Verdicts, findings and frozen sets of an id that was used twice, once both decisions have expired."""

from datetime import timedelta

from schemas.drift import FrozenSetRun
from schemas.gate import Verdict
from schemas.labels import Finding, Label, id_digest
from schemas.settings import Settings
from schemas.topics import Topic
from tests.support.console import decision
from tests.support.in_memory import Topics, Views
from tests.support.panels import label, verdict
from workers.monitor.frozen_set import _key


async def test_each_use_of_an_id_keeps_its_own_verdicts_and_its_place_in_a_frozen_set(tmp_path):
    topics, key = Topics(), f"{id_digest('a').hex()}:0"
    topics.append(Topic.DECISIONS, decision("a", "Old.", decided_at=topics.now()).encode())
    topics.append(Topic.LABELS, Label(**label("a", "fail")).encode())
    topics.append(Topic.VERDICTS, Verdict(**verdict("a", "fail", "outside")).encode())
    # As 0.1.0 wrote them, these two name the draft by its attempt.
    topics.append(Topic.ITEMS, Finding(item_id="a", verdicts=[verdict("a", "fail", "archived")]).encode())
    baseline = FrozenSetRun(criterion="grounded", judge="j", rubric_version=1, said={key: "fail"}, at=topics.now())
    topics.time += timedelta(days=40)
    topics.append(Topic.DECISIONS, decision("a", "New.", decided_at=topics.now()).encode())
    topics.append(Topic.LABELS, Label(**label("a", "pass")).encode())
    topics.append(Topic.VERDICTS, Verdict(**verdict("a", "pass", "outside")).encode())

    def by_text(joined):
        return {
            case.item.text: (
                {judge: one.label for (judge, _), one in case.verdicts.items()},
                _key(case, baseline, joined),
            )
            for case in joined.scorecard.cases("grounded")
        }

    for folder in ("with the decisions", "rebuilt without them"):
        views = Views(topics, Settings(), tmp_path / folder)
        assert await views.live.use(by_text) == {
            "Old.": ({"scripted": "pass", "outside": "fail", "archived": "fail"}, key),
            "New.": ({"scripted": "pass", "outside": "pass"}, None),
        }
        await views.reviews.publish(Topic.ITEMS, await views.live.use(lambda joined: list(joined.unarchived("a"))))
        assert await views.live.use(lambda joined: list(joined.unarchived("a"))) == []
        for topic in (Topic.DECISIONS, Topic.VERDICTS):
            topics.entries[topic].clear()
        await views.close()
