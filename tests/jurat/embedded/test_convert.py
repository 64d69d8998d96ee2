import json
import struct

import gguf
import pytest

from jurat.embedded.convert import convert

SIZES = ["hidden_size", "intermediate_size", "max_position_embeddings", "rope_theta"]
COUNTS = ["num_hidden_layers", "num_attention_heads", "num_key_value_heads", "bos_token_id", "eos_token_id"]
FACTORS = {
    "attention_multiplier": 0.015625,
    "embedding_multiplier": 12,
    "residual_multiplier": 0.22,
    "logits_scaling": 8,
}


def test_granite_keeps_its_four_scale_factors_without_which_it_writes_nonsense(tmp_path):
    config = {"model_type": "granite", "vocab_size": 3, "rms_norm_eps": 1e-5}
    files = {
        "config.json": config | dict.fromkeys(SIZES, 32) | dict.fromkeys(COUNTS, 1) | FACTORS,
        "tokenizer.json": {"model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}, "added_tokens": []},
        "tokenizer_config.json": {"chat_template": "{{ messages }}"},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    header = json.dumps({"model.norm.weight": {"dtype": "BF16", "shape": [32], "data_offsets": [0, 64]}}).encode()
    (tmp_path / "model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + bytes(64))

    convert(tmp_path, tmp_path / "model.gguf")

    fields = gguf.GGUFReader(tmp_path / "model.gguf").fields
    names = ["attention.scale", "embedding_scale", "residual_scale", "logit_scale"]
    assert [fields[f"granite.{name}"].contents() for name in names] == pytest.approx(list(FACTORS.values()))
    assert fields["tokenizer.ggml.pre"].contents() == "refact"
