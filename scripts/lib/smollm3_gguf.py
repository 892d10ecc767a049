"""Turns SmolLM3's published weights into a GGUF file, since Ollama's own import does not know the architecture.

usage: smollm3_gguf.py FOLDER OUT.gguf
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf  # type: ignore[import-not-found]
import ml_dtypes  # type: ignore[import-not-found]  # noqa: F401 - It teaches NumPy bfloat16.
from safetensors import safe_open  # type: ignore[import-not-found]

# The writer's method for each key of config.json.
SIZES = {
    "num_hidden_layers": "add_block_count",
    "max_position_embeddings": "add_context_length",
    "hidden_size": "add_embedding_length",
    "intermediate_size": "add_feed_forward_length",
    "num_attention_heads": "add_head_count",
    "num_key_value_heads": "add_head_count_kv",
    "rope_theta": "add_rope_freq_base",
    "rms_norm_eps": "add_layer_norm_rms_eps",
    "vocab_size": "add_vocab_size",
}


def add_vocabulary(writer: Any, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    ids = tokenizer["model"]["vocab"] | {it["content"]: it["id"] for it in tokenizer["added_tokens"]}
    # `<think>` is added but not special, and a server prints only what is not a control token.
    kinds = {
        it["content"]: gguf.TokenType.CONTROL if it["special"] else gguf.TokenType.USER_DEFINED
        for it in tokenizer["added_tokens"]
    }
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.add_special_token = {"bos": False}
    special.chat_template = None
    special.add_to_gguf(writer, quiet=True)


def interleaved(rows: Any, head_size: int) -> Any:
    """The rotary embedding pairs a head's row with the one half a head on; llama.cpp pairs it with the next."""
    half = head_size // 2
    order = [head + row // 2 + row % 2 * half for head in range(0, len(rows), head_size) for row in range(head_size)]
    return rows[order]


def convert(folder: Path, out: str) -> None:
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(out, "smollm3", use_temp_file=True)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_rope_dimension_count(head_size)
    for key, method in SIZES.items():
        getattr(writer, method)(config[key])
    add_vocabulary(writer, folder)

    names = gguf.TensorNameMap(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    for shard in sorted(folder.glob("*.safetensors")):
        with safe_open(shard, "numpy") as tensors:
            for key in tensors.offset_keys():
                name, values = names[key.removesuffix(".weight")], tensors.get_tensor(key).astype("float32")
                if name.endswith(("attn_q", "attn_k")):
                    values = interleaved(values, head_size)
                writer.add_tensor(f"{name}.weight", values if values.ndim == 1 else values.astype("float16"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), sys.argv[2])
