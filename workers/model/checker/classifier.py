"""Finds a Hugging Face classifier, downloads it, and loads it on the lightest runtime that can run it."""

import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import orjson
from huggingface_hub import constants, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
from huggingface_hub.utils.tqdm import disable_progress_bars

from monitoring.statistics.estimate import Floats
from schemas.errors import BadInput, Unavailable
from workers.model.checker.deberta import Deberta, graph_for

SUPPORTED = ("entailment", "entailed", "supported", "supports", "consistent", "grounded", "faithful", "factual")
CONTRADICTED = ("contradiction", "contradicted", "refuted", "refutes")

_SETTINGS_FILES = ["*.json", "*.txt", "*.model"]


class Network(Protocol):
    max_tokens: int
    special_tokens: list[str]

    def count_tokens(self, text: str) -> int: ...

    def logits(self, window: str, sentence: str) -> Floats: ...


class Classifier(NamedTuple):
    """A network, and which of its outputs mean what. A model of two classes has none for contradiction."""

    network: Network
    supported: int
    contradicted: int | None


def load_classifier(model: str, threads: int) -> Classifier:
    """`model` is a folder, or a name on the hub. No code of the model's own is run. This blocks."""
    try:
        # The weights come last, so that a model that cannot be used is refused before a long download.
        config = orjson.loads((_folder(model, _SETTINGS_FILES) / "config.json").read_bytes())
        supported, contradicted = _classes(model, config)
        return Classifier(_network(model, config, threads), supported, contradicted)
    except (BadInput, Unavailable):
        raise
    except Exception as error:  # tokenizers, safetensors and onnxruntime share no narrower class.
        raise BadInput(f"the checker cannot load {model}: {_first_line(error)}") from error


def _classes(model: str, config: Mapping[str, Any]) -> tuple[int, int | None]:
    places = {str(name).casefold(): int(place) for place, name in config.get("id2label", {}).items()}
    supported = [places[name] for name in SUPPORTED if name in places]
    if len(supported) != 1 or len(places) < 2:
        raise BadInput(
            f"the checker cannot tell which class of {model} means supported: its classes are "
            f"{', '.join(list(places)[:5]) or 'not named'}. Use a model that has two or more, one of them named "
            f"{' or '.join(SUPPORTED[::2])}, or name them so under id2label in the config.json of a local copy"
        )
    return supported[0], next((places[name] for name in CONTRADICTED if name in places), None)


def _network(model: str, config: Mapping[str, Any], threads: int) -> Network:
    if graph := graph_for(config):
        folder = _folder(model, ["model.safetensors"])
        if (folder / "model.safetensors").exists() and (folder / "tokenizer.json").exists():
            return Deberta(folder, graph, threads)
    if not (find_spec("torch") and find_spec("transformers")):
        raise BadInput(
            f"{model} is not a DeBERTa-v3 with model.safetensors and tokenizer.json, so the checker needs more "
            "to run it: pip install torch transformers"
        )
    from workers.model.checker.any_classifier import AnyClassifier

    folder = _folder(model, ["model*.safetensors"])
    if not any(folder.glob("*.safetensors")):
        folder = _folder(model, ["pytorch_model*.bin"])
    return AnyClassifier(folder, threads)


def _folder(model: str, files: Sequence[str]) -> Path:
    if (local := Path(model).expanduser()).is_dir():
        return local
    try:
        if not try_to_load_from_cache(model, "config.json"):
            print(f"Downloading {model} from huggingface.co, once, into {constants.HF_HUB_CACHE}", file=sys.stderr)
        with disable_progress_bars():
            return Path(snapshot_download(model, allow_patterns=list(files)))
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise BadInput(
            f"the checker's model {model} is neither a folder nor a model on huggingface.co that you may read"
        ) from error
    except Exception as error:  # Which HTTP library raises depends on the version of huggingface_hub.
        raise Unavailable(f"the checker could not download {model}: {_first_line(error)}") from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]
