"""Converts a SmolLM2 checkpoint for llama.cpp: `to_gguf.py WEIGHTS q8_0|f16 FOLDER`.

llama.cpp's own converter knows far more models, but needs PyTorch and is in none of its packages.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors

Json = dict[str, Any]


def check_supported(config: Json, tokenizer: Json) -> None:
    """Any other model would convert without complaint, and then talk nonsense."""
    splitters = [step["type"] for step in (tokenizer["pre_tokenizer"] or {}).get("pretokenizers", [])]
    if config["model_type"] != "llama" or config.get("rope_scaling") or splitters != ["Digits", "ByteLevel"]:
        sys.exit("==> error: Only SmolLM models are converted here. Give a GGUF file with --model-path.")


def add_architecture(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))


def add_vocabulary(writer: gguf.GGUFWriter, tokenizer: Json, weights: Path) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if token in special else "NORMAL"] for token in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(weights, load_merges=True).add_to_gguf(writer)


def read_tensors(weights: Path) -> Iterator[tuple[str, Any]]:
    for shard in sorted(weights.glob("*.safetensors")):
        for name, tensor in sorted(safetensors.deserialize(shard.read_bytes())):
            if tensor["dtype"] == "BF16":  # numpy lacks it, but it is the upper half of a float32
                values = (np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4")
            else:
                values = np.frombuffer(tensor["data"], {"F16": "<f2", "F32": "<f4"}[tensor["dtype"]])
            yield name, values.astype("<f4").reshape(tensor["shape"])


def add_tensors(writer: gguf.GGUFWriter, config: Json, weights: Path, precision: str) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, values in read_tensors(weights):
        if heads := rotated.get(name.split(".")[-2]):  # llama.cpp interleaves the halves that RoPE pairs
            values = values.reshape(heads, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType[precision.upper() if values.ndim == 2 else "F32"]
        gguf_name = names.get_name(name, try_suffixes=(".weight",))
        writer.add_tensor(gguf_name, gguf.quantize(values, kind), raw_dtype=kind)


def convert(weights: Path, precision: str, folder: Path) -> None:
    config = json.loads((weights / "config.json").read_bytes())
    tokenizer = json.loads((weights / "tokenizer.json").read_bytes())
    check_supported(config, tokenizer)
    folder.mkdir()
    writer = gguf.GGUFWriter(folder / "model.gguf", "llama")
    add_architecture(writer, config)
    add_vocabulary(writer, tokenizer, weights)
    add_tensors(writer, config, weights, precision)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
