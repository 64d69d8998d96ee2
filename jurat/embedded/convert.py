"""Turns a Granite 3, SmolLM2 or SmolLM3 snapshot into a quantised GGUF file, with no need for torch."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray
from tqdm import tqdm

from schemas.errors import BadInput

FAMILIES = {
    "granite": (gguf.MODEL_ARCH.GRANITE, "refact"),
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
}
"""By `model_type`: the architecture, and llama.cpp's name for the way that text is split before merging."""
SMALL_BYTES = 1e9
"""Below this, four bits a weight would cost much accuracy and save little."""


def convert(snapshot: Path, target: Path) -> None:
    config = _read(snapshot / "config.json")
    tensors: dict[str, LocalTensor] = {}
    for shard in sorted(snapshot.glob("*.safetensors")):
        with SafetensorsLocal(shard) as found:
            tensors |= found
    if config["model_type"] not in FAMILIES or {tensor.dtype for tensor in tensors.values()} != {"BF16"}:
        raise BadInput("embedded.model: only Granite 3 and SmolLM in bfloat16 can be converted; name a GGUF file")
    architecture, splitting = FAMILIES[config["model_type"]]
    small = sum(tensor.data_range.size for tensor in tensors.values()) < SMALL_BYTES
    usual = Kind.Q8_0 if small else Kind.Q4_0
    kinds = {
        name: Kind.F32 if len(tensor.shape) == 1 else Kind.Q8_0 if "embed" in name else usual
        for name, tensor in tensors.items()
    }

    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{usual.name}"])
    _describe_network(writer, config)
    _describe_tokenizer(writer, snapshot, config, splitting)
    ggml_names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for name, tensor in tensors.items():
        size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kinds[name])))
        ggml_name = f"{ggml_names[name.removesuffix('.weight')]}.weight"
        writer.add_tensor_info(ggml_name, tensor.shape, np.dtype(np.float32), size, raw_dtype=kinds[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()

    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in tqdm(tensors.items(), desc="Converting", unit=" tensors", mininterval=2):
        weights = tensor.mmap_bytes().view("<u2").reshape(tensor.shape)
        if heads := rotary_heads.get(name.split(".")[-2]):
            # Transformers pairs each row with the one half a head away; ggml pairs neighbours.
            weights = weights.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        writer.write_tensor_data(_quantised(weights, kinds[name]))
    writer.close()


def _quantised(bfloat16: NDArray[np.uint16], kind: Kind) -> NDArray[Any]:
    # A bfloat16 is the upper half of a float32. Widening a few rows at a time keeps them in the processor's cache.
    blocks = np.array_split(bfloat16, max(1, len(bfloat16) // 128))
    return np.concatenate([gguf.quantize((block.astype("<u4") << 16).view("<f4"), kind) for block in blocks])


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_vocab_size(config["vocab_size"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(writer: gguf.GGUFWriter, snapshot: Path, config: dict[str, Any], splitting: str) -> None:
    tokenizer = _read(snapshot / "tokenizer.json")
    spellings = {number: spelling for spelling, number in tokenizer["model"]["vocab"].items()}
    types = {}
    for added in tokenizer["added_tokens"]:
        spellings[added["id"]] = added["content"]
        types[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    numbers = range(config["vocab_size"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list([spellings[number] for number in numbers])
    writer.add_token_types([int(types.get(number, gguf.TokenType.NORMAL)) for number in numbers])
    special = gguf.SpecialVocab(snapshot, load_merges=True)
    writer.add_token_merges(special.merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if not isinstance(special.chat_template, str):
        raise BadInput("embedded.model: this is not a chat model; name its Instruct version")
    # SmolLM3 puts today's date in every prompt, which would let verdicts change at midnight.
    writer.add_chat_template(special.chat_template.replace('strftime_now("%d %B %Y")', '"01 July 2025"'))


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())
