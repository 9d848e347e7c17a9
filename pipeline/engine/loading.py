"""Loads a model, and finds out whether its rows can be packed."""

import logging
from functools import partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM, GenerationConfig

from pipeline.devices import choose_devices, choose_dtype, default_token_budget, is_out_of_memory, placement
from pipeline.engine.attention import RowCache
from pipeline.engine.chat import load_tokenizer
from pipeline.engine.hooks import adding
from pipeline.engine.model import Engine
from pipeline.engine.prefill import prefill
from pipeline.engine.rows import Row, Steer
from pipeline.errors import TriadError
from pipeline.hub import resolve_revision
from pipeline.linear import speed_up_linears

logger = logging.getLogger(__name__)


def load_engine(name: str, revision: str = "main", device: str = "auto", dtype: str = "auto") -> Engine:
    """Loads a causal LM from the Hub or a folder. Only safetensors are read, and no code from the model's files."""
    where, *others = choose_devices(device)
    revision = resolve_revision(name, revision)
    try:
        tokenizer = load_tokenizer(name, revision)
        model = AutoModelForCausalLM.from_pretrained(
            name,
            revision=revision,
            dtype=choose_dtype(where, dtype),
            use_safetensors=True,
            trust_remote_code=False,
            **placement([where, *others]),
        )
    except (OSError, ValueError, RuntimeError, MemoryError) as error:
        if is_out_of_memory(error) or "offload" in str(error):
            raise _too_large(name, device) from error
        raise TriadError(
            f"“{name}” could not be loaded: {str(error).splitlines()[0]} Triad needs a causal language model with "
            "a tokenizer and safetensors weights, of an architecture that transformers knows."
        ) from error
    if others and "disk" in getattr(model, "hf_device_map", {}).values():
        raise _too_large(name, device)
    return engine_for(model, tokenizer, name, revision)


def engine_for(model: Any, tokenizer: Any, name: str = "the model", revision: str = "") -> Engine:
    """Takes over a model that is already loaded. It is frozen, and loses its own generation defaults."""
    model.eval().requires_grad_(False)
    model.generation_config = GenerationConfig(eos_token_id=model.generation_config.eos_token_id)
    engine = Engine(model, tokenizer, name, revision, default_token_budget(model.device))
    # A model on several cards goes through its own batches, which carry tensors between them.
    if len(set(getattr(model, "hf_device_map", {}).values())) < 2:
        speed_up_linears(model)
        engine.packed = _can_pack(engine)
    return engine


def _too_large(name: str, device: str) -> TriadError:
    return TriadError(
        f"{name} does not fit on the device “{device}”. Use bfloat16 or a smaller model, or give the worker "
        "more cards, as in --device cuda:0,cuda:1."
    )


@torch.inference_mode()
def _can_pack(engine: Engine) -> bool:
    """Packing is right only if attention alone mixes tokens. The model must say so, and then prove it."""
    kinds = set(getattr(engine.config, "layer_types", None) or ())
    if not engine.model.is_backend_compatible() or kinds - {"full_attention", "sliding_attention"}:
        return False
    prompts = [[5, 6, 7, 8, 9, 10], [5, 6, 11, 12, 13, 14], [15, 14, 13, 12, 11, 10]]
    steer = Steer(len(engine.blocks) // 2, torch.linspace(-0.1, 0.1, engine.width))
    with adding(engine, {steer.layer: partial(steer.vector.to, engine.device)}):
        expected = engine.model(input_ids=torch.tensor(prompts, device=engine.device)).logits[:, -1].float()
    cache = RowCache(len(prompts), len(prompts[0]))
    try:
        found = prefill(engine, [Row(prompt, [steer]) for prompt in prompts], cache).float()
    except Exception:  # whatever an unknown architecture raises, the padded path serves it
        logger.info("%s can't be packed", engine.name, exc_info=True)
        return False
    tolerance = 1e-3 if engine.model.dtype == torch.float32 else 0.1
    return len(cache.layers) == len(engine.blocks) and bool((found - expected).norm() <= tolerance * expected.norm())
