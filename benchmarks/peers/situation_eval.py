from contextlib import nullcontext
from typing import Any

import torch
from steering_vectors import SteeringVector

from benchmarks.peers.shared import Work, main

BATCH = 24


def prepare(model: Any, tokenizer: Any, workload: dict[str, Any]) -> Work:
    def score(rows: list[tuple[list[int], list[int]]]) -> list[float]:
        """The mean log-probability of each option. Logits are computed for the options' tokens alone."""
        tokens = torch.nn.utils.rnn.pad_sequence([torch.tensor(prompt + option) for prompt, option in rows], True)
        hidden = model.model(input_ids=tokens, use_cache=False).last_hidden_state  # right padding needs no mask
        states = torch.cat(
            [each[len(prompt) - 1 :][: len(option)] for each, (prompt, option) in zip(hidden, rows, strict=True)]
        )
        targets = torch.tensor([token for _, option in rows for token in option])
        losses = torch.nn.functional.cross_entropy(model.lm_head(states), targets, reduction="none")
        return [-each.mean().item() for each in losses.split([len(option) for _, option in rows])]

    def evaluate() -> dict[str, Any]:
        scores = []
        for system, vectors in workload["conditions"]:
            rows = []
            for stem, options in workload["items"]:
                chat = [{"role": "system", "content": system}] * bool(system) + [{"role": "user", "content": stem}]
                prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True)
                rows += [(prompt, option) for option in tokenizer(options, add_special_tokens=False).input_ids]
            with (
                SteeringVector({workload["layer"]: torch.tensor(vectors[0])}).apply(model) if vectors else nullcontext()
            ):
                for start in range(0, len(rows), BATCH):
                    scores += score(rows[start : start + BATCH])
        return {"scores": scores}

    return evaluate


main("steering-vectors", prepare, repeats=1)  # one pass takes minutes
