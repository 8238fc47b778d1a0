"""Turns a checkpoint into the quantised GGUF file that the embedded engine reads."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tqdm import tqdm

from mosaic.errors import SettingsError

Fetch = Callable[[str], Path]

# SmolLM3's own template thinks by default, and holds the date, which would spoil the prompt cache.
_WITHOUT_THINKING = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.role == 'system' %}Reasoning Mode: /no_think\n\n"
    "{% elif m.role == 'assistant' %}<think>\n\n</think>\n{% endif %}"
    "{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n<think>\n\n</think>\n{% endif %}"
)


@dataclass(frozen=True)
class Family:
    """All of them have Llama's tensors."""

    pre_tokenizer: str
    sharded: bool = True
    chat_template: str | None = None


# By architecture and size of vocabulary.
_FAMILIES = {
    ("llama", 49152): Family("smollm", sharded=False),
    ("smollm3", 128256): Family("smaug-bpe", chat_template=_WITHOUT_THINKING),
    ("granite", 49159): Family("refact"),
}


def convert(name: str, fetch: Fetch, target: Path, quantization: str) -> None:
    """Write `target`, which appears only once it is whole."""
    config = _read(fetch("config.json"))
    if not (family := _FAMILIES.get((config.get("model_type"), config.get("vocab_size")))):
        raise SettingsError(
            f"Wrong setting model (MOSAIC_MODEL): only SmolLM2, SmolLM3 and Granite 3.3 are "
            f"converted, and {name} is not one. Name a GGUF file instead, such as "
            "owner/repository/file.gguf."
        )
    shards = ["model.safetensors"]
    if family.sharded:
        shards = sorted({*_read(fetch("model.safetensors.index.json"))["weight_map"].values()})
    partial = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, config["model_type"], use_temp_file=True)
    _describe_model(writer, config)
    _describe_tokenizer(writer, fetch, family, config)
    for shard in shards:
        _add_weights(writer, fetch(shard), config, gguf.GGMLQuantizationType[quantization])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(target)


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, fetch: Fetch, family: Family, config: dict[str, Any]
) -> None:
    tokenizer = _read(fetch("tokenizer.json"))
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | special
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(
        family.chat_template or _read(fetch("tokenizer_config.json"))["chat_template"]
    )


def _add_weights(
    writer: gguf.GGUFWriter,
    shard: Path,
    config: dict[str, Any],
    quantization: gguf.GGMLQuantizationType,
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(shard, "pt") as tensors:
        for name in tqdm(tensors.keys(), desc="Compressing the chat model", leave=False):
            weights = tensors.get_tensor(name).float().numpy()
            if (layer := name.split(".")[-2]) in heads:
                weights = _interleave_rotary_halves(weights, heads[layer])
            kind = quantization
            if weights.ndim == 1:
                kind = gguf.GGMLQuantizationType.F32
            elif layer == "embed_tokens":  # also the output layer, where rounding hurts most
                kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(
                str(names.get_name(name, try_suffixes=(".weight",))),
                gguf.quantize(weights, kind),
                raw_dtype=kind,
            )


def _interleave_rotary_halves(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers keeps each head's two rotary halves apart; llama.cpp wants them paired."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
