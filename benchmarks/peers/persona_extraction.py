from typing import Any

import torch

from benchmarks.peers.shared import Work, main

BATCH_TOKENS = 8192


def prepare(model: Any, tokenizer: Any, workload: dict[str, Any]) -> Work:
    layers, probes = workload["layers"], workload["probes"]

    def pooled(chats: list[list[dict[str, str]]]) -> tuple[list[str], torch.Tensor]:
        prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
        size, texts, states = BATCH_TOKENS // max(map(len, tokenizer(prompts)["input_ids"])), [], []
        for at in range(0, len(prompts), size):
            batch = tokenizer(
                prompts[at : at + size],
                padding=True,
                padding_side="left",
                add_special_tokens=False,
                return_tensors="pt",
            )
            whole = model.generate(**batch, max_new_tokens=workload["tokens"], do_sample=False)
            replies = whole[:, batch.input_ids.shape[1] :]
            spoken = (replies == tokenizer.eos_token_id).cumsum(1) == 0
            mask = torch.cat([batch.attention_mask, spoken], 1)
            # Without the output layer, as a careful user would.
            hidden = model.model(
                whole, mask, (mask.cumsum(1) - 1).clamp(min=0), output_hidden_states=True, use_cache=False
            ).hidden_states
            said = torch.stack([hidden[layer + 1][:, -replies.shape[1] :] for layer in layers], 2)
            counts = spoken.sum(1)
            mean = (said * spoken[:, :, None, None]).sum(1) / counts[:, None, None]
            states.append(torch.stack([said[torch.arange(len(said)), counts - 1], mean], 1))
            texts += tokenizer.batch_decode(replies, skip_special_tokens=True)
        return texts, torch.cat(states)

    def extract() -> dict[str, Any]:
        asked = [{"role": "user", "content": probe} for probe in probes]
        _, neutral = pooled([[turn] for turn in asked])
        texts, states = pooled(
            [[{"role": "system", "content": system}, turn] for system in workload["systems"] for turn in asked]
        )
        return {"replies": texts, "vectors": (states.unflatten(0, (-1, len(probes))) - neutral).mean(1).tolist()}

    return extract


main("transformers", prepare, repeats=1)
