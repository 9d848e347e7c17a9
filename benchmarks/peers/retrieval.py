from pathlib import Path
from typing import Any

import torch
from sae_lens import JumpReLUSAE, JumpReLUSAEConfig
from safetensors.torch import load_file

from benchmarks.peers.shared import Work, main

BATCH = 32


def prepare(model: Any, tokenizer: Any, workload: dict[str, Any]) -> Work:
    saes = {}
    for layer in workload["layers"]:
        tensors = load_file(Path(workload["folder"], str(layer)))
        features, width = tensors["encoder"].shape
        saes[layer] = JumpReLUSAE(JumpReLUSAEConfig(d_in=width, d_sae=features, apply_b_dec_to_input=False))
        weights = {"W_enc": tensors["encoder"].T, "b_enc": tensors["encoder_bias"], "threshold": tensors["threshold"]}
        saes[layer].load_state_dict(weights | {"W_dec": tensors["decoder"], "b_dec": tensors["decoder_bias"]})

    def count() -> dict[str, Any]:
        counts = torch.zeros(len(saes), 2, features, dtype=torch.long)
        for start in range(0, len(workload["texts"]), BATCH):
            batch = tokenizer(
                workload["texts"][start : start + BATCH], padding=True, padding_side="right", return_tensors="pt"
            )
            hidden = model.model(**batch, output_hidden_states=True, use_cache=False).hidden_states  # no logits
            for row, (layer, sae) in enumerate(saes.items()):
                activations = sae.encode(hidden[layer + 1][:, 1:]) * batch.attention_mask[:, 1:, None]
                counts[row] += (activations.amax(1) > 0).view(-1, 2, features).sum(0)
        return {"counts": counts.tolist()}

    return count


main("sae-lens", prepare)
