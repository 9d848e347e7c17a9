"""Tiny random models, saved as real model folders with a byte-level tokenizer."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

WIDTH = 32
LAYERS = 4
TEMPLATE = "<s>{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:"
COMMON = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": 4, "initializer_range": 0.3}
DECODER = COMMON | {"intermediate_size": 64, "num_key_value_heads": 2, "head_dim": 8, "max_position_embeddings": 1024}
CONFIGS = {
    "llama": DECODER,
    "qwen2": DECODER,
    "mistral": DECODER | {"sliding_window": 6},
    "gemma": DECODER,
    "gemma2": DECODER | {"sliding_window": 6, "attn_logit_softcapping": 2.0, "query_pre_attn_scalar": 8},
    "gpt2": COMMON,
    # These two can't be packed: one has its own attention, and the other has convolutions.
    "bloom": COMMON,
    "lfm2": DECODER | {"layer_types": ["conv", "full_attention"] * 2},
}
PADDED = ("bloom", "lfm2")


def byte_tokenizer(template=TEMPLATE):
    symbols = ["<pad>", "<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({symbol: number for number, symbol in enumerate(symbols)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    special = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, chat_template=template, **special)


def save_tiny(folder, kind="llama", template=TEMPLATE):
    tokenizer = byte_tokenizer(template)
    ids = {"vocab_size": 264, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **CONFIGS[kind], **ids)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
