from contextlib import closing
from types import SimpleNamespace

import pytest

from jurat.embedded.broker import run_broker
from schemas.errors import Unavailable
from schemas.topics import Topic
from tests.support.console import decision
from workers.views.claims import FINGERPRINT, Claims
from workers.views.folder import views_folder


async def test_two_brokers_with_one_prefix_and_one_data_dir_share_no_view(site, tmp_path):
    await site.publish("decisions", decision("a", "Production."))
    async with site.runtime() as production, run_broker(tmp_path / "staging", 0) as broker:
        await production.traffic.ready()
        site.configure(kafka={"bootstrap": broker.bootstrap})
        async with site.runtime() as staging:
            await staging.traffic.publish(Topic.DECISIONS, [decision("a", "Staging.")])
            assert staging.traffic.view.decision("a").text == "Staging."
        assert production.traffic.view.decision("a").text == "Production."


def test_the_folders_that_one_replaces_are_deleted_unless_they_are_in_use(tmp_path):
    (tmp_path / "jurat").mkdir()
    (tmp_path / "jurat" / "traffic.v1.sqlite").write_text("From 0.1.0.")
    with views_folder(tmp_path, "jurat", "other cluster", ["x"]) as others:
        assert list(tmp_path.iterdir()) == [others]
    with views_folder(tmp_path, "jurat", "cluster", ["a"]) as old, views_folder(tmp_path, "jurat", "cluster", ["b"]):
        assert old.is_dir()
    with views_folder(tmp_path, "jurat", "cluster", ["b"]) as new:
        assert set(tmp_path.iterdir()) == {others, new}


def test_a_view_deletes_its_earlier_versions(tmp_path):
    class Later(Claims):
        version = Claims.version + 1

    with closing(Claims(tmp_path, "claims", 1)) as earlier, closing(Later(tmp_path, "claims", 1)):
        assert not list(tmp_path.glob(f"{earlier.path.name}*"))


def test_a_view_that_another_process_emptied_takes_no_entry_that_would_leave_a_hole(tmp_path):
    def batch(offset):
        headers = [(FINGERPRINT, b"f")]
        entry = SimpleNamespace(partition=0, offset=offset, timestamp=0, key=b"%d" % offset, headers=headers)
        return [(Topic.PROPOSALS, [entry])]

    running, starting, also_starting = (Claims(tmp_path, "claims", 1) for _ in range(3))
    running.apply(batch(5))
    starting.reset()
    with pytest.raises(Unavailable, match="another process is rebuilding"):
        running.apply(batch(6))
    starting.apply(batch(0))
    also_starting.reset()
    starting.apply(batch(1))
    assert also_starting.get(b"0", 0)
