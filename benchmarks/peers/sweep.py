"""A sweep as one batch, as a careful person would lay it out: each question is answered unsteered only once."""

from typing import Any

import torch

Key = tuple[int | None, float, int]  # feature, alpha and question


def rows_of(workload: dict[str, Any]) -> list[Key]:
    features, questions = range(len(workload["features"])), range(len(workload["questions"]))
    return list(
        dict.fromkeys((f if a else None, a, q) for f in features for q in questions for a in workload["alphas"])
    )


def prompts_of(tokenizer: Any, workload: dict[str, Any], rows: list[Key]) -> Any:
    chats = [[{"role": "user", "content": workload["questions"][question]}] for *_, question in rows]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
    return tokenizer(prompts, padding=True, padding_side="left", add_special_tokens=False, return_tensors="pt")


def offsets_of(workload: dict[str, Any], rows: list[Key]) -> dict[int, torch.Tensor]:
    """By layer, lowest first: [rows, 1, width]."""
    width, found = len(workload["features"][0][1]), {}
    for number, (layer, vector) in enumerate(workload["features"]):
        alphas = torch.tensor([alpha * (feature == number) for feature, alpha, _ in rows])
        found[layer] = found.get(layer, torch.zeros(len(rows), 1, width)) + alphas[:, None, None] * torch.tensor(vector)
    return dict(sorted(found.items()))


def families_of(workload: dict[str, Any], rows: list[Key], replies: list[str]) -> dict[str, Any]:
    said, questions = dict(zip(rows, replies, strict=True)), range(len(workload["questions"]))
    features = range(len(workload["features"]))
    return {
        "families": [[said[f if a else None, a, q] for a in workload["alphas"]] for f in features for q in questions]
    }
