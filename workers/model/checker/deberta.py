"""Runs a DeBERTa-v3 classifier on ONNX Runtime, which installs in a hundredth of the space that torch takes.

`graphs/` holds the network of each size with no weights in it, as `export.py` traces it from transformers. The weights
come from the model's own safetensors file.
"""

import gzip
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from monitoring.statistics.estimate import Floats

GRAPHS = Path(__file__).with_name("graphs")
SIZE_KEYS = ("num_hidden_layers", "num_attention_heads", "hidden_size", "intermediate_size")
SIZES = {
    "xsmall": (12, 6, 384, 1536),
    "small": (6, 12, 768, 3072),
    "base": (12, 12, 768, 3072),
    "large": (24, 16, 1024, 4096),
}
SHARED_CONFIG: dict[str, Any] = {
    "architectures": ["DebertaV2ForSequenceClassification"],
    "hidden_act": "gelu",
    "layer_norm_eps": 1e-7,
    "max_position_embeddings": 512,
    "max_relative_positions": -1,
    "norm_rel_ebd": "layer_norm",
    "pooler_hidden_act": "gelu",
    "pos_att_type": ["p2c", "c2p"],
    "position_biased_input": False,
    "position_buckets": 256,
    "relative_attention": True,
    "share_att_key": True,
    "type_vocab_size": 0,
}
# These are inputs of the graph, because their shapes depend on the model's vocabulary and classes.
INPUT_WEIGHTS = ("deberta.embeddings.word_embeddings.weight", "classifier.weight", "classifier.bias")


def graph_for(config: Mapping[str, Any]) -> Path | None:
    """The graph that computes exactly the network of this `config.json`, if there is one."""
    if all(config.get(key) == value for key, value in SHARED_CONFIG.items()):
        for name, size in SIZES.items():
            if tuple(map(config.get, SIZE_KEYS)) == size:
                return GRAPHS / f"{name}.onnx.gz"
    return None


class Deberta:
    max_tokens: int = SHARED_CONFIG["max_position_embeddings"]

    def __init__(self, folder: Path, graph: Path, threads: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        added = self._tokenizer.get_added_tokens_decoder().values()
        self.special_tokens = [token.content for token in added if token.special]
        stored = load_file(folder / "model.safetensors")
        # Older checkpoints also hold a table of whole numbers, which is no weight.
        weights = {name: w.astype(np.float32, copy=False) for name, w in stored.items() if w.dtype.kind == "f"}
        self._inputs = {name: weights.pop(name) for name in INPUT_WEIGHTS}
        # The session may read these in place, so they must live as long as it does.
        self._weights = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values()))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        options.add_external_initializers(list(weights), self._weights)
        self._session = onnxruntime.InferenceSession(
            gzip.decompress(graph.read_bytes()), options, providers=["CPUExecutionProvider"]
        )

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def logits(self, window: str, sentence: str) -> Floats:
        tokens = np.array([self._tokenizer.encode(window, sentence).ids], dtype=np.int64)
        return np.array(self._session.run(None, {"input_ids": tokens, **self._inputs})[0][0], dtype=float)
