import os
from importlib.resources import files

import pytest

from jurat.example import CONFIG
from jurat.example.sandbox import sandbox
from schemas.errors import BadInput
from schemas.settings import Settings, load_settings
from workers.model.models import Models
from workers.rubrics.configured import configured_rubrics

TEMPLATE = files("jurat") / "jurat.toml"
SERVER = "http://127.0.0.1:8000/v1"


@pytest.fixture(autouse=True)
def no_ambient_server(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("JURAT_", "OPENAI_"))]:
        monkeypatch.delenv(name)


def kinds(settings):
    return {name: each.api for name, each in configured_rubrics(settings, Models(settings).judge_models()).items()}


@pytest.mark.parametrize("file", [CONFIG, TEMPLATE], ids=["example", "template"])
@pytest.mark.parametrize(
    ("environment", "grounded"),
    [
        ({}, "checker"),
        ({"JURAT_MODELS__GENERATOR__BASE_URL": SERVER}, "checker"),
        ({"JURAT_MODELS__JUDGE__BASE_URL": SERVER}, "chat"),
        ({"JURAT_MODELS__DEFAULT__BASE_URL": SERVER}, "chat"),
        ({"OPENAI_BASE_URL": SERVER}, "chat"),
        ({"OPENAI_API_KEY": "a-key"}, "chat"),
    ],
)
def test_the_checker_judges_grounding_only_where_the_judge_has_no_server(monkeypatch, file, environment, grounded):
    for name, value in (environment | {"JURAT_MODELS__DEFAULT__NAME": "mine"}).items():
        monkeypatch.setenv(name, value)
    found = kinds(load_settings(file))
    assert (found["grounded"], found["clear"]) == (grounded, "chat")


def test_the_demo_follows_the_users_server_and_so_do_commands_that_join_it(tmp_path):
    for models, grounded in (({}, "checker"), ({"default": {"base_url": SERVER, "name": "mine"}}, "chat")):
        with sandbox(Settings(models=models), tmp_path / "demo") as settings:
            joined = load_settings(tmp_path / "demo" / "jurat.toml")
            assert kinds(settings)["grounded"] == kinds(joined)["grounded"] == grounded


def test_a_criterion_that_the_checker_cannot_judge_is_refused_even_while_there_is_a_server(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", SERVER)
    (tmp_path / "jurat.toml").write_text('[criteria.clear]\nguideline = "g"\nsees = []\nembedded_judge = "checker"')
    with pytest.raises(BadInput, match=r"criteria\.clear: the checker needs to see the context"):
        load_settings(tmp_path / "jurat.toml")


async def test_a_gate_with_only_the_checker_starts_no_chat_model(offline):
    offline.configure(
        models=None,
        embedded={"model": "absent.gguf", "checker": "cross-encoder/nli-deberta-v3-xsmall"},
        gate={"max_revisions": 0},
        criteria={"grounded": {"embedded_judge": "checker"}},
    )
    rows = [{"id": hour, "text": f"It opens at {hour}.", "context": "It opens at nine."} for hour in ("nine", "two")]
    done = await offline.run("judge", offline.write("in.jsonl", rows))
    assert [each["outcome"] for each in done.lines] == ["served", "dropped"], done.err
