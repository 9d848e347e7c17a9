"""Each kind of model work as a share of this machine's measured matrix-multiply rate. It has no peer.

Only products that were really computed are counted, in linear layers and SAE encoders. Work saved by sharing is not.
"""

from collections.abc import Callable
from contextlib import ExitStack

import torch

from benchmarks import starter
from benchmarks.harness import HARD, MODEL, Result, timed
from benchmarks.probing_sweep import random_features
from benchmarks.random_llama import random_saes
from pipeline.engine import Steer, converse, load_engine
from pipeline.gauge import gauge
from pipeline.personas.asking import Speech, preferences
from pipeline.personas.extraction import extract
from pipeline.probing import Probe, response_families
from pipeline.retrieval import pooled_activations


def run() -> list[Result]:
    engine, rate = load_engine(MODEL, device="cpu"), gauge("cpu", repeats=50).flops
    size, stretch = (1, starter.uneven) if HARD else (3, list)
    texts = stretch(
        [f"{row['clause']} {row[pole]}" for row in starter.rows("pairs.csv")[: 60 * size] for pole in ("high", "low")]
    )
    questions = stretch([row["question"] for row in starter.rows("questions.csv", "Extraversion")])
    systems = stretch([row["persona"] for row in starter.rows("personas.csv")[: 10 * size]])
    probes, turns = (
        [row[name] for row in starter.rows(f"{name}s.csv")[:count]] for name, count in (("probe", 6), ("turn", 3))
    )
    choices = [
        (row["question"], [row[f"option_{at}"] for at in (1, 2, 3)])
        for row in starter.rows("bst_questions.csv")
        if row["option_3"]
    ]
    features = random_features(engine.width)[:size]
    saes = random_saes(engine, texts[:20], [12, 15, 18], 8 * engine.width)
    speakers = [Steer(*features[0], at / 50) for at in range(1, 25 * size)]
    stages: dict[str, Callable[[], object]] = {
        "retrieval": lambda: pooled_activations(engine, saes, texts),
        "probing": lambda: response_families(
            engine, [Probe(*each, one) for each in features for one in questions], max_new_tokens=32
        ),
        "scoring options": lambda: preferences(engine, systems, choices[:4], "likelihood"),
        "persona extraction": lambda: extract(engine, systems, probes, [16], Speech(24)),
        "dialogues": lambda: converse(engine, speakers, turns, 16),
    }
    flops, shares, total = 0, {}, 0.0

    def count(module: torch.nn.Linear, inputs: object, output: torch.Tensor) -> None:
        nonlocal flops
        flops += 2 * output.numel() * module.in_features

    def count_encoder(module: object, inputs: object, output: torch.Tensor) -> None:
        nonlocal flops
        flops += 2 * output.numel() * len(saes[0].encoder)

    for name, work in stages.items():
        with ExitStack() as hooks:
            for module in engine.model.modules():
                if isinstance(module, torch.nn.Linear):
                    hooks.enter_context(module.register_forward_hook(count))
            for sae in saes if name == "retrieval" else ():
                hooks.enter_context(engine.blocks[sae.layer].register_forward_hook(count_encoder))
            flops = 0
            seconds, _ = timed(work, repeats=1)
        shares[name], total = round(flops / seconds / rate, 2), total + seconds
    return [Result("efficiency", total, None, None, {"gigaflops": round(rate / 1e9), "shares": shares})]
