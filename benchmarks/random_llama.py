"""A Llama of any shape with random weights, and SAEs for it. Nothing is downloaded."""

from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from pipeline.engine import Engine, capture, engine_for
from pipeline.sae import Sae

EIGHT_B = {
    "vocab_size": 128_256,
    "hidden_size": 4096,
    "intermediate_size": 14_336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
}
TINY = EIGHT_B | {"vocab_size": 512, "hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 4}
TINY |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.2}
L0 = 50


def random_engine(shape: dict[str, Any], device: str, dtype: torch.dtype) -> Engine:
    """Its words are the numbers of its tokens. It has no end token, so every reply runs to its limit."""
    words = Tokenizer(models.WordLevel({str(token): token for token in range(shape["vocab_size"])}, "0"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    config = LlamaConfig(**shape, max_position_embeddings=8192, bos_token_id=None, eos_token_id=None)
    torch.manual_seed(0)
    with torch.device(device):
        model = AutoModelForCausalLM.from_config(config, dtype=dtype)
    return engine_for(model, PreTrainedTokenizerFast(tokenizer_object=words), "a random Llama")


def random_texts(engine: Engine, count: int, tokens: int, seed: int = 0) -> list[str]:
    drawn = np.random.default_rng(seed).integers(1, engine.config.vocab_size, (count, tokens))
    return [" ".join(map(str, row)) for row in drawn]


def random_saes(engine: Engine, texts: list[str], layers: list[int], features: int) -> list[Sae]:
    """JumpReLU SAEs whose thresholds let about L0 features fire per token. Speed does not depend on the weights."""
    generator, saes = torch.Generator(engine.device).manual_seed(0), []
    sample = next(capture(engine, engine.encode(texts), layers, lambda batch: batch))
    for layer in layers:
        hidden = sample.hidden[layer][sample.content].float()
        weight = torch.randn(features, engine.width, generator=generator, device=engine.device)
        weight = torch.nn.functional.normalize(weight)
        bias = -weight @ hidden.median(0).values
        threshold = (hidden[:200] @ weight.T + bias).quantile(1 - L0 / features).expand(features).clone()
        saes.append(Sae(layer, weight, bias, weight.clone(), weight[0] * 0, threshold, threshold.clone(), ""))
    return saes
