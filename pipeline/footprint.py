"""A model's size, read from its config.json alone: no weights are fetched, and torch is not needed."""

import json
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import TriadError
from pipeline.hub import config_file


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    weights: int
    active: int  # the weights of its blocks that one token meets: fewer than all, in a mixture of experts
    head: int
    cached: int  # keys and values a token


def model_shape(name: str, revision: str = "main") -> Shape:
    return shape_of(Path(name, "config.json") if Path(name).is_dir() else config_file(name, revision), name)


def shape_of(file: Path, name: str) -> Shape:
    """It is exact for models built like Llama, and close for other decoders."""
    try:
        config = json.loads(file.read_bytes())
        config |= config.get("text_config", {})

        def first(*names: str, default: int = 0) -> int:
            return int(next((config[each] for each in names if config.get(each)), default) or config[names[0]])

        layers, width = first("num_hidden_layers", "n_layer"), first("hidden_size", "n_embd")
        heads, vocabulary = first("num_attention_heads", "n_head", default=1), first("vocab_size")
        head_width = first("head_dim", default=width // heads)
        cached = 2 * head_width * first("num_key_value_heads", default=heads)
        attention = width * (2 * heads * head_width + cached)
        gated = config.get("hidden_act", config.get("hidden_activation")) in ("silu", "gelu_pytorch_tanh")
        expert = (2 + gated) * width * first("moe_intermediate_size", "intermediate_size", default=4 * width)
        experts, used = first("num_local_experts", "num_experts", default=1), first("num_experts_per_tok", default=1)
        tables = vocabulary * width * (1 if config.get("tie_word_embeddings", True) else 2)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise TriadError(f"“{name}” has no config.json that describes a language model.") from error
    weights, active = layers * (attention + experts * expert) + tables, layers * (attention + used * expert)
    return Shape(layers, width, weights, active, vocabulary * width, layers * cached)
