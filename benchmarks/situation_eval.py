"""Every condition of one trait, scored by likelihood, against a batched loop over conditions with steering-vectors."""

import json
from dataclasses import replace

import numpy as np
import torch

from benchmarks import starter
from benchmarks.harness import HARD, MODEL, Result, run_peer, timed
from pipeline.engine import load_engine
from pipeline.evaluation.answering import by_scores
from pipeline.evaluation.conditions import Condition, steered
from pipeline.evaluation.items import trait_item
from pipeline.probing import random_direction

TRAIT, LAYER, NORM = "Extraversion", 15, 40.0


def run() -> list[Result]:
    engine = load_engine(MODEL, device="cpu", dtype="float32")
    records = json.loads((starter.STARTER / "trait_test.json").read_text(encoding="utf-8"))
    items = [
        trait_item(
            f"{each['situation']} {each['query']}",
            *([each[f"response_{pole}{at}"] for at in (1, 2)] for pole in ("high", "low")),
            0,
        )
        for each in records
        if each["personality"] == TRAIT
    ]
    if HARD:
        stems = starter.uneven([item.stem for item in items[:6]], 4)
        items = [replace(item, stem=stem) for item, stem in zip(items, stems, strict=False)]
    [portraits] = starter.rows("portraits.csv", TRAIT)
    # The stage's default conditions. Speed does not depend on where a vector points, so all of them are random.
    vectors = (random_direction(NORM * torch.eye(engine.width)[0], seed) for seed in range(7))
    conditions = [
        Condition(),
        *steered("feature", LAYER, next(vectors), [-1, -0.5, 0.5, 1]),
        *steered("CAA", LAYER, next(vectors) / 3, [-2, 2]),
        *(Condition("P²", system=portraits[pole]) for pole in ("low", "high")),
        *(each for vector in vectors for each in steered("random", LAYER, vector, [-1, 1])),
    ]
    cases = [(item, condition) for condition in conditions for item in items]
    seconds, answers = timed(lambda: by_scores(engine, cases, "likelihood"))
    workload = {
        "threads": torch.get_num_threads(),
        "items": [(item.stem, item.options) for item in items],
        "layer": LAYER,
        "conditions": [
            (each.system, [(steer.strength * steer.vector).tolist() for steer in each.steers]) for each in conditions
        ],
    }
    peer = run_peer("steering-vectors", "situation_eval", workload)
    scores = np.array(peer["scores"]).reshape(len(cases), 4)
    gap = float(np.abs(scores[:, :2].mean(1) - scores[:, 2:].mean(1) - [answer.margin for answer in answers]).max())
    if gap > 1e-3 or scores.argmax(1).tolist() != [answer.choice for answer in answers]:
        raise SystemExit(
            f"The choices or margins differ from the peer's (by up to {gap}), so the times can't be compared."
        )
    details = {
        "items": len(items),
        "conditions": len(conditions),
        "largest_margin_gap": round(gap, 7),
        "threads": torch.get_num_threads(),
    }
    return [Result("situation_eval", seconds, peer["peer"], peer["seconds"], details)]
