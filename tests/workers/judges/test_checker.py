"""The checker, on the smallest real entailment model: 280 MB, downloaded once."""

import asyncio
import json
import sys
import time
from pathlib import Path

import psutil
import pytest
from huggingface_hub import snapshot_download

from schemas.errors import BadInput, Unavailable
from workers.model.checker import CannotCheck, Checker
from workers.model.checker.classifier import load_classifier
from workers.model.checker.languages import Languages
from workers.model.checker.reader import MAX_FACTS, MAX_SENTENCES, Reader
from workers.model.checker.sentences import facts, sentences
from workers.model.checker.windows import Windows

pytestmark = pytest.mark.xdist_group("checker")

MODEL = "cross-encoder/nli-deberta-v3-xsmall"
MUSEUM = "The museum opens at nine. Entry is free for children. The cafe sells soup and bread."
FILM = {"film": {"title": "Harbour Lights", "release_year": 1998, "cast": ["Ines Duarte", "Tom Okafor"]}}
# Longer than the 128 positions that DeBERTa tells apart exactly.
LONG_PAIR = (" ".join([MUSEUM] * 12), "Children pay nothing.")
# From transformers 5.27 on torch.
REFERENCE = [-0.311, -1.4402, 1.7221]


@pytest.fixture(scope="module")
def scores():
    return {}


@pytest.fixture(scope="module")
def reader(scores):
    return Reader(MODEL, 1, ["en"], scores)


@pytest.fixture
def local_copy(tmp_path):
    def copy(**changes):
        for file in Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])).iterdir():
            if file.name == "config.json":
                (tmp_path / file.name).write_text(json.dumps(json.loads(file.read_text()) | changes))
            else:
                (tmp_path / file.name).symlink_to(file)
        return str(tmp_path)

    return copy


def test_the_reason_quotes_only_the_unsupported_sentence(reader):
    good = reader.check("The museum opens at nine.\n- Entry is free for children.\n- The cafe sells soup.", MUSEUM)
    bad = reader.check("The museum opens at nine. It has a rooftop garden. The cafe sells soup.", MUSEUM)
    assert bad.probability < 0.5 < good.probability
    assert '"It has a rooftop garden."' in bad.reason
    assert "nine" not in bad.reason
    assert (good.signals["unsupported_share"], bad.signals["unsupported_share"]) == (0, 1 / 3)
    assert good.signals.keys() == bad.signals.keys()


def test_a_json_context_is_read_as_sentences(reader):
    window = Windows(list(facts(FILM, "en")), len).best("Who is in it?", 500)
    assert window == "film title: Harbour Lights. film release year: 1998. film cast: Ines Duarte, Tom Okafor."
    assert reader.check("Harbour Lights was released in 1998.", FILM).probability > 0.5
    wrong = reader.check("Harbour Lights was released in 2004.", FILM)
    assert wrong.probability < 0.5
    assert wrong.reason == 'The context contradicts "Harbour Lights was released in 2004."'


def test_evidence_is_found_at_both_ends_of_a_long_context(reader):
    filler = [f"Shelf {number} holds maps of the coast." for number in range(3000)]
    context = {"notes": " ".join(["The curator is Ines Duarte.", *filler, "The lift is closed on Mondays."])}
    assert reader.check("Ines Duarte is the curator, and the lift is closed on Mondays.", context).probability > 0.5
    assert reader.check("Ines Duarte is the curator, and the lift is closed on Fridays.", context).probability < 0.5


def test_a_revision_costs_only_its_new_sentence(reader, scores, monkeypatch):
    kept = "The museum opens at nine. The cafe sells bread. "
    reader.check(kept + "Parking is free.", MUSEUM)
    asked, logits = [], reader._network.logits
    monkeypatch.setattr(reader._network, "logits", lambda *pair: asked.append(pair[1]) or logits(*pair))
    reader.check(kept + "Children enter for free.", MUSEUM)
    assert asked == ["Children enter for free."]


def test_a_text_cannot_pose_as_its_own_context(reader):
    plain, marked = (reader.check(f"Dogs are welcome {gap} dogs are welcome", MUSEUM) for gap in (" ", "[SEP]"))
    assert marked.signals["lowest_entailment"] == pytest.approx(plain.signals["lowest_entailment"], abs=1e-3)


def test_sentences_survive_wrapped_lines_abbreviations_and_lists():
    text = "Dr. Duarte paid $3.50 for\r\nthe map. She left.\n\n1. Soup\n2) Bread\n---"
    assert list(sentences(text, "en")) == ["Dr. Duarte paid $3.50 for the map.", "She left.", "Soup", "Bread"]


@pytest.mark.parametrize(
    ("text", "context", "cause"),
    [
        ("Das Museum öffnet um neun Uhr.", MUSEUM, "seems to be in de"),
        (f"{MUSEUM} Le musée ouvre à neuf heures.", MUSEUM, 'in fr: "Le musée'),
        ("EL MUSEO ABRE A LAS NUEVE.", MUSEUM, "in es"),
        ("博物馆九点开门。", MUSEUM, "reads only en"),
        ("The museum opens at nine.", "Le musée ne sera pas ouvert à neuf heures.", "context seems to be in another"),
        (" \n🙂 ...", MUSEUM, "no words"),
        *[("It is free.", nothing, "no context") for nothing in (None, " ", {}, [], {"passages": [], "note": None})],
        pytest.param("It is free. " * (MAX_SENTENCES + 1), MUSEUM, "more than 64 sentences", id="long text"),
        pytest.param("It is free.", [[1]] * (MAX_FACTS + 1), "more than 30,000", id="long context"),
        pytest.param("1+" * 250, "1-" * 250, "too long for the model", id="many tokens"),
    ],
)
def test_what_cannot_be_read_is_refused_before_the_model_runs(reader, scores, text, context, cause):
    scored = len(scores)
    with pytest.raises(CannotCheck, match=cause):
        reader.check(text, context)
    assert len(scores) == scored


def test_names_and_short_texts_are_not_foreign():
    languages = Languages(["en", "de"])
    readable = ["Yes", "yup!", "42", "Krzysztof Kieślowski", "Stars Penélope Cruz.", "Das Museum öffnet um neun Uhr."]
    assert [text for text in readable if languages.foreign(text)] == []
    with pytest.raises(BadInput, match="ISO 639-1"):
        Languages(["English"])


def test_the_graph_gives_the_logits_that_transformers_gave(reader):
    assert reader._network.logits(*LONG_PAIR) == pytest.approx(REFERENCE, abs=1e-3)


def test_another_architecture_runs_on_transformers(local_copy):
    pytest.importorskip("transformers", reason="no extra installs torch and transformers")
    # A setting that no graph has, and that changes no output.
    network = load_classifier(local_copy(max_relative_positions=512), 1).network
    assert type(network).__name__ == "AnyClassifier"
    assert network.logits(*LONG_PAIR) == pytest.approx(REFERENCE, abs=1e-3)


def test_a_local_folder_names_its_own_classes(local_copy):
    # Class 0 of this model is in truth contradiction, so this checker passes what the context denies.
    folder = local_copy(id2label={"0": "Supported", "1": "unsupported", "2": "other"})
    checked = Reader(folder, 1, ["en"], {}).check("The museum opens at ten.", MUSEUM)
    assert checked.probability > 0.5
    assert "highest_contradiction" not in checked.signals


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"id2label": {"0": "LABEL_0", "1": "LABEL_1"}}, "its classes are label_0, label_1"),
        ({"id2label": {"0": "entailment"}}, "two or more"),
        ({"architectures": ["BertForSequenceClassification"]}, "pip install torch transformers"),
    ],
)
def test_a_model_that_cannot_be_used_says_why(local_copy, monkeypatch, changes, cause):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(BadInput, match=cause):
        load_classifier(local_copy(**changes), 1)


def test_a_wrong_folder_says_why(tmp_path):
    with pytest.raises(BadInput, match="neither a folder nor a model"):
        load_classifier(str(tmp_path / "absent"), 1)
    with pytest.raises(BadInput, match=r"config\.json"):
        load_classifier(str(tmp_path), 1)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(BadInput, match=r"needs onnxruntime: .*pip install '\.\[checker\]'"):
        Checker()


async def test_the_models_process_outlives_a_cancelled_check_and_is_replaced_if_killed():
    checker, spent = Checker(MODEL), time.process_time()
    true, false = "The museum opens at nine.", "The museum opens at ten."
    try:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(checker.check(true, MUSEUM), 0.2)
        results = await asyncio.gather(*(checker.check(text, MUSEUM) for text in (false, true)))
        assert [result.probability > 0.5 for result in results] == [False, True]
        for text, context, cause in [(true, None, "no context"), ("\ud800", MUSEUM, "Unicode")]:
            with pytest.raises(CannotCheck, match=cause):
                await checker.check(text, context)

        [child] = [one for one in psutil.Process().children() if "workers.model.checker.child" in one.cmdline()]
        assert time.process_time() - spent < child.cpu_times().user
        child.kill()
        with pytest.raises(Unavailable, match="status -9"):
            await checker.check(true, MUSEUM)
        assert await checker.check(true, MUSEUM) == results[1]
    finally:
        await checker.close()
