import os

import pytest

from schemas.errors import BadInput
from schemas.settings import load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("JURAT_", "OPENAI_")):
            monkeypatch.delenv(name)

    def load(text, **environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        (tmp_path / "jurat.toml").write_bytes(text.encode())
        return load_settings(tmp_path / "jurat.toml")

    return load


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[kafka]\nbootsrap = 'x'", "kafka: unknown key 'bootsrap'; did you mean bootstrap"),
        ("[gate]\nmax_revisions = -1", "gate.max_revisions"),
        ("\n[gate\n", "line 2"),
        ("[kafka]\nbootstrap = 'http://h:1'", "host:port"),
        ("[kafka]\nusername = 'u'", "security_protocol"),
        ("[models.default]\nbase_url = 'localhost:8000'", "http or https URL"),
        ("[models.default]\nbase_url = 'http://127.0.0.1:PORT/v1'", "http or https URL"),
        ("[criteria.c]\nguideline = 'g'\nscale = [1, 5]", "go together"),
        ("[criteria.c]\nguideline = 'g'\nscale = [1, 5]\npass_mark = 1", "above the scale's lowest"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file(load, text, cause):
    with pytest.raises(BadInput, match=rf"jurat\.toml.*{cause}"):
        load(text)


def test_a_key_pasted_in_place_of_its_variable_is_refused_and_not_shown(load):
    with pytest.raises(BadInput, match="api_key_env") as refusal:
        load("[models.default]\napi_key_env = 'sk-very-secret'")
    assert "very-secret" not in str(refusal.value)


def test_variables_override_the_file_key_by_key(load):
    text = "[kafka]\nbootstrap = 'a:1'\nprefix = 'p'\n[criteria.Tone]\nguideline = 'g'"
    settings = load(text, JURAT_KAFKA__BOOTSTRAP="b:2", JURAT_CRITERIA__TONE__REQUIRED="false")
    assert (settings.kafka.bootstrap, settings.kafka.prefix, settings.criteria["Tone"].required) == ("b:2", "p", False)


@pytest.mark.parametrize("name", ["JURAT_KAFKA__BOOTSRAP", "JURAT_KAFAK__BOOTSTRAP"])
def test_a_misspelt_variable_is_refused(load, name):
    with pytest.raises(BadInput, match="unknown key"):
        load("", **{name: "x"})


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load("\ufeff[gate]\r\nmax_revisions = 1\r\n") == load("[gate]\nmax_revisions = 1\n")


def test_paths_are_relative_to_the_file(load, tmp_path):
    assert load("data_dir = 'data'").data_dir == tmp_path / "data"


def test_a_role_overrides_only_what_it_sets(load):
    models = load("[models.default]\nbase_url = 'http://a/v1'\nname = 'm'\n[models.judge]\nname = 'j'").models
    assert (models.table("judge").base_url, models.table("judge").name) == ("http://a/v1", "j")
    assert models.table("reflector").name == "m"


def test_one_servers_key_is_not_sent_to_another(load):
    text = "[models.default]\nbase_url = 'http://a/v1'\n[generators]\ng.base_url = 'http://b/v1'\nh.name = 'h'"
    settings = load(text, OPENAI_API_KEY="key-of-a")
    assert (settings.reviser("g").key(), settings.reviser("h").key()) == (None, "key-of-a")


def test_the_environments_key_is_not_sent_to_a_roles_own_server(load):
    models = load("[models.judge]\nbase_url = 'http://b/v1'", OPENAI_API_KEY="key-of-openai").models
    assert (models.table("judge").key(), models.table("generator").key()) == (None, "key-of-openai")


@pytest.mark.parametrize("variable", [{"OPENAI_API_KEY": "“secret”"}, {"OPENAI_BASE_URL": "http://me:secret@a/v1"}])
def test_a_mistyped_openai_variable_is_named_and_not_shown(load, variable):
    with pytest.raises(BadInput, match=next(iter(variable))) as refusal:
        load("", **variable).models.table("judge")
    assert "secret" not in str(refusal.value)


def test_with_no_url_the_environment_chooses_before_the_embedded_model(load):
    assert load("").models.table("judge").base_url is None
    assert load("", OPENAI_API_KEY="k").models.table("judge").base_url == "https://api.openai.com/v1"
    assert load("", OPENAI_BASE_URL="http://a/v1").models.table("judge").base_url == "http://a/v1"


def test_a_gate_with_no_required_criterion_is_refused(load):
    with pytest.raises(BadInput, match="no required criterion"):
        load("[criteria.c]\nguideline = 'g'\nrequired = false").require_criteria()
