import random
from datetime import timedelta

import pytest

from schemas.gate import Decision
from schemas.labels import Label
from schemas.settings import Settings
from schemas.topics import Topic
from tests.support.in_memory import Topics, Views
from tests.support.panels import decision, label
from workers.review.imports import import_labels

SETTINGS = Settings.model_validate({"criteria": {"grounded": {"guideline": "Fail if unsupported."}}})


@pytest.fixture
def published(tmp_path_factory):
    """Ids 0 to 19 are decided on one day, 20 to 39 on the next, and the rest never."""

    async def run(*files):
        topics = Topics()
        for n in range(40):
            decided_at = topics.now() + timedelta(days=n // 20)
            topics.append(Topic.DECISIONS, Decision(**decision(n, "served", decided_at=decided_at)).encode())
        views = Views(topics, SETTINGS, tmp_path_factory.mktemp("views"))
        for rows in files:
            await import_labels(views.live, [Label(**row) for row in rows])
        await views.close()
        return [Label.decode(entry.value) for entry in topics.entries[Topic.LABELS]]

    return run


async def test_any_order_of_rows_is_published_alike_by_the_day_of_the_decision(published):
    rows = [label(n, "fail" if n % 3 else "pass", rater) for n in range(50) for rater in "ab"]
    labels = await published(rows)
    ids = [int(each.item_id) for each in labels]

    assert labels == await published(sorted(rows, key=lambda row: row["label"]))
    assert labels == await published(random.Random(0).sample(rows, len(rows)))
    assert [n // 20 for n in ids] == [2] * 20 + [0] * 40 + [1] * 40
    assert ids[20:60] != sorted(ids[20:60])


async def test_imports_keep_their_order_and_a_later_row_corrects_an_earlier_one(published):
    labels = await published([label(30, "pass"), label(30, "fail")], [label(1, "fail"), label(1, "pass")])

    assert [(each.item_id, each.label) for each in labels] == [("30", "fail"), ("1", "pass")]
