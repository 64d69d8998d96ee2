import json

from schemas.export import FOLDER, exported


def test_the_exported_schemas_are_current():
    on_disk = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.glob("*.json")}
    assert on_disk == exported(), "run `make schemas`"


def test_a_producer_needs_only_an_id_and_a_text():
    assert json.loads(exported()["explanation.json"])["required"] == ["id", "text"]
